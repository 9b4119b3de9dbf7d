// C++ threads and OpenMP; with an argument, a crash in a function with a mangled name.
#include <cstdio>
#include <future>

namespace shapes {
[[gnu::noinline]] int area(int *side) { return *side * *side; }
}

int main(int argc, char **) {
    if (argc > 1) return shapes::area(nullptr);
    long sum = 0;
#pragma omp parallel for num_threads(3) reduction(+ : sum)
    for (long i = 0; i < 10000; i++) sum += i;
    auto failure = std::async(std::launch::async, [] { throw 7; });
    try {
        failure.get();
    } catch (int thrown) {
        std::printf("%ld %d\n", sum, thrown);
    }
}
