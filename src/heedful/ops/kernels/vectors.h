// The widest vector that this processor has, a view of a matrix, and scratch memory.
#pragma once
#include <immintrin.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef __AVX512F__
constexpr int LANES = 16;
#else
constexpr int LANES = 8;
#endif

typedef float Floats __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t Integers __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef uint32_t Bits __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

inline Floats& at(float* address) { return *(Floats*)address; }
inline Floats splat(float value) { return value - Floats{}; }
inline Floats larger(Floats a, Floats b) { return a > b ? a : b; }
inline long smaller(long a, long b) { return a < b ? a : b; }
inline long round_up(long value, long multiple) { return (value + multiple - 1) / multiple * multiple; }

// 0, 1, 2, ...
inline Integers lane_numbers() {
    Integers numbers;
    for (int lane = 0; lane < LANES; lane++) numbers[lane] = lane;
    return numbers;
}

inline float total(Floats x) {
#ifdef __AVX512F__
    return _mm512_reduce_add_ps(x);
#else
    return ((x[0] + x[4]) + (x[2] + x[6])) + ((x[1] + x[5]) + (x[3] + x[7]));
#endif
}

// e^x for x <= 0, as 2^n e^r with a small r. It is right to about seven digits, and 0 below -80. NaN stays NaN.
inline Floats exponential(Floats x) {
    const float shifter = 12582912.0f;  // Adding 1.5 * 2^23 rounds to a whole number, and leaves it in the low bits.
    Floats shifted = x * 1.44269504f + shifter;
    Floats n = shifted - shifter;
    Floats r = x - n * 0.693359375f + n * 2.12194440e-4f;  // ln 2 in two parts, of which the first is exact.
    Floats series = 1 + r * (1 + r * (1 / 2.f + r * (1 / 6.f + r * (1 / 24.f + r * (1 / 120.f + r * (1 / 720.f))))));
    Floats power = (Floats)(((Bits)shifted + 127) << 23);
    return x < -80 ? Floats{} : series * power;
}

// A view of float32 rows that lie `stride` floats apart. It owns nothing.
struct Matrix {
    float* data;
    long rows, columns, stride;

    float* operator[](long row) const { return data + row * stride; }
    Matrix part(long row, long height, long column, long width) const {
        return {(*this)[row] + column, height, width, stride};
    }
    Matrix some_rows(long first, long count) const { return part(first, count, 0, columns); }
};

inline Matrix dense(float* data, long rows, long columns) { return {data, rows, columns, columns}; }

struct OutOfMemory {};

// Each thread's memory for intermediate results. It is used like a stack and kept from call to call, so that an
// update asks the system for nothing.
class Scratch {
    static constexpr long FIRST_BLOCK = 1 << 24;  // Bytes. Each block is twice the last, and untouched pages are free.
    char* blocks[32] = {};

   public:
    struct Mark {
        int block;
        long used;
    } top = {0, 0};

    template <typename T>
    T* take(long count) {
        long bytes = round_up(count * sizeof(T), 64);
        while (top.used + bytes > FIRST_BLOCK << top.block) top = {top.block + 1, 0};
        if (!blocks[top.block]) blocks[top.block] = (char*)aligned_alloc(64, FIRST_BLOCK << top.block);
        if (!blocks[top.block]) throw OutOfMemory();
        top.used += bytes;
        return (T*)(blocks[top.block] + top.used - bytes);
    }
    ~Scratch() {
        for (char* block : blocks) free(block);
    }
};

static thread_local Scratch scratch;

// What is taken from the scratch memory while this lives is given back when it dies.
struct Scope {
    Scratch::Mark start = scratch.top;
    ~Scope() { scratch.top = start; }
};

// Rows are padded to whole vectors.
inline Matrix empty(long rows, long columns) {
    long stride = round_up(columns, LANES);
    return {scratch.take<float>(rows * stride), rows, columns, stride};
}

inline Matrix zeros(long rows, long columns) {
    Matrix matrix = empty(rows, columns);
    memset(matrix.data, 0, rows * matrix.stride * sizeof(float));
    return matrix;
}

// Turn a square of LANES vectors over its diagonal, by interleaving its two halves log2(LANES) times.
inline void transpose(Floats (&square)[LANES]) {
    const Integers low = lane_numbers() / 2 + (lane_numbers() & 1) * LANES;
    const Integers high = low + LANES / 2;
#pragma GCC unroll 4
    for (int round = 1; round < LANES; round *= 2) {
        Floats next[LANES];
#pragma GCC unroll 8
        for (int row = 0; row < LANES / 2; row++) {
            next[2 * row] = __builtin_shuffle(square[row], square[row + LANES / 2], low);
            next[2 * row + 1] = __builtin_shuffle(square[row], square[row + LANES / 2], high);
        }
#pragma GCC unroll 16
        for (int row = 0; row < LANES; row++) square[row] = next[row];
    }
}

// Write the transpose of `from`, whose width is a multiple of LANES. Each new row is filled up to a vector with zeros.
inline void transpose(Matrix from, Matrix to) {
    for (long row = 0; row < from.rows; row += LANES)
        for (long column = 0; column < from.columns; column += LANES) {
            Floats square[LANES];
#pragma GCC unroll 16
            for (int i = 0; i < LANES; i++) square[i] = row + i < from.rows ? at(from[row + i] + column) : Floats{};
            transpose(square);
#pragma GCC unroll 16
            for (int i = 0; i < LANES; i++) at(to[column + i] + row) = square[i];
        }
}
