// Each test program runs the part that its argument names, prints what went wrong, and then "done".
#include <cstdio>
#include <cstring>

#define CHECK(...) ((__VA_ARGS__) ? 0 : printf("line %d: %s\n", __LINE__, #__VA_ARGS__))
#define OK(...) CHECK((__VA_ARGS__) == cudaSuccess)
#define PART(name) if (!strcmp(argv[1], #name)) return name(), puts("done"), 0

template <class T> T *managed(size_t count) {
  T *array;
  OK(cudaMallocManaged(&array, count * sizeof(T)));
  return array;
}
