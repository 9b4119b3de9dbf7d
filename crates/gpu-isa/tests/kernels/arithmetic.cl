/* Each kernel maps one input to one output. tests/arithmetic.rs has the same formulas. */
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define I get_global_id(0)

#define INTEGER_FORMULAS(a, b, out) \
    out[0] = (uint)a + (uint)b;      out[1] = (uint)a * (uint)b;          out[2] = a / (b | 1); \
    out[3] = a % (b | 1);            out[4] = (long)a >> (b & 63);        out[5] = a << (b & 63); \
    out[6] = a * b;                  out[7] = a - b;                      out[8] = mul_hi(a, b); \
    out[9] = clz(a);                 out[10] = popcount(b);               out[11] = rotate((uint)a, (uint)b); \
    out[12] = min((int)a, (int)b);   out[13] = (long)a < (long)b ? a : ~b; out[14] = (int)a / ((int)b >> 8 | 2); \
    out[15] = (short)(a >> 5) * (char)b;

kernel void integers(global const ulong2 *in, global ulong *out) {
    ulong a = in[I].x, b = in[I].y;
    out += 16 * I;
    INTEGER_FORMULAS(a, b, out)
}

/* The same on values that all lanes share, which the scalar unit computes. */
kernel void uniform_integers(ulong a, ulong b, global ulong *out) {
    INTEGER_FORMULAS(a, b, out)
}

kernel void singles(global const float4 *in, global float16 *out) {
    float a = in[I].x, b = in[I].y, c = in[I].z;
    out[I] = (float16)(a + b, a - b, -a * fabs(b), fma(a, b, c), fmin(a, b), fmax(a, c), floor(a), ceil(a), rint(a),
                       trunc(a), sqrt(a), a < b ? c : a, (float)as_int(a), (float)as_uint(b), (float)(a >= b), (float)isinf(a));
}

kernel void divide_singles(global const float2 *in, global float *out) { out[I] = in[I].x / in[I].y; }
kernel void divide_doubles(global const double2 *in, global double *out) { out[I] = in[I].x / in[I].y; }

kernel void doubles(global const double4 *in, global double8 *out) {
    double a = in[I].x, b = in[I].y, c = in[I].z;
    out[I] = (double8)(a + b, a * -b, fma(a, b, c), fmin(a, b), trunc(a), ldexp(a, (int)as_long(b) % 2000),
                       (double)as_long(a), a <= b ? c : 0.5);
}

kernel void single_functions(global const float *in, global float8 *out) {
    float x = in[I];
    out[I] = (float8)(sin(x), cos(x), exp(x), log(x), native_sin(x), native_cos(x), native_exp2(x), native_log2(x));
}

kernel void double_functions(global const double *in, global double4 *out) {
    double x = in[I];
    out[I] = (double4)(sin(x), sqrt(x), exp(x), log(x));
}

kernel void halves(global const half *in, global half *out) { vstore_half(-vload_half(I, in), I, out); }
