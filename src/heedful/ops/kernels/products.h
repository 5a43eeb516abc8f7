// Matrix products, with float32 or bfloat16 factors and float32 sums. Every width is a multiple of 16.
//
// The factors are first copied into "cells" of 32 bits. A cell holds one float32, or two bfloat16 that are neighbours
// along the dimension that is summed over, which is what the processor's bfloat16 instruction wants.
#pragma once
#include "vectors.h"

// The tile of the result that stays in registers: 24 of AVX-512's 32, or 12 of AVX2's 16.
constexpr int TILE_ROWS = 6;
constexpr int TILE_VECTORS = LANES / 4;
constexpr int TILE_COLUMNS = TILE_VECTORS * LANES;
// How much of the left factor is worked on at once, so that it stays in the second-level cache.
constexpr long BLOCK_ROWS = 40 * TILE_ROWS;
constexpr long BLOCK_CELLS = 256;

struct Float32 {
    static constexpr int PER_CELL = 1;

    static Floats add_product(Floats sum, Floats left, Floats right) { return sum + left * right; }
    // The cells of a matrix whose rows are summed along.
    static Matrix cells_along_rows(Matrix x) { return x; }
    // A vector of the cells of a matrix whose columns are summed down.
    static Floats cells_down_columns(Matrix x, long cell, long column) { return at(x[cell] + column); }
};

#ifdef __AVX512BF16__
struct BFloat16 {
    static constexpr int PER_CELL = 2;

    static Floats add_product(Floats sum, Floats left, Floats right) {
        return _mm512_dpbf16_ps(sum, (__m512bh)left, (__m512bh)right);
    }
    static Matrix cells_along_rows(Matrix x) {
        Matrix cells = empty(x.rows, round_up(x.columns / 2, LANES));
        for (long row = 0; row < x.rows; row++)
            for (long column = 0; column < x.columns; column += 2 * LANES) {
                Floats second = column + LANES < x.columns ? at(x[row] + column + LANES) : Floats{};
                at(cells[row] + column / 2) = (Floats)_mm512_cvtne2ps_pbh(second, at(x[row] + column));
            }
        return cells;
    }
    static Floats cells_down_columns(Matrix x, long cell, long column) {
        Floats second = 2 * cell + 1 < x.rows ? at(x[2 * cell + 1] + column) : Floats{};
        __m512i side_by_side = (__m512i)_mm512_cvtne2ps_pbh(second, at(x[2 * cell] + column));
        Integers interleaved = lane_numbers() + ((lane_numbers() + LANES) << 16);
        return (Floats)_mm512_permutexvar_epi16((__m512i)interleaved, side_by_side);
    }
};
#else
typedef Float32 BFloat16;  // Emulating it would be slower, and less exact.
#endif

// The left factor: the cell for `row` at `step` of the sum is data[row * row_stride + step * step_stride].
struct Left {
    float* data;
    long rows, row_stride, step_stride;
};

// The right factor, in panels of TILE_COLUMNS columns, each [step, column].
struct Right {
    float* data;
    long steps, columns;
    bool bf16;

    float* panel(long column) const { return data + column * steps; }
};

enum Form { PLAIN, TRANSPOSED };
enum Result { REPLACE, ADD };

template <typename Number>
Left left_factor(Matrix x, Form form) {
    if (form == PLAIN) {
        Matrix cells = Number::cells_along_rows(x);
        return {cells.data, x.rows, cells.stride, 1};
    }
    // The spare vector keeps the stride off the powers of two, at which cache lines would evict each other.
    Matrix cells = empty((x.rows + Number::PER_CELL - 1) / Number::PER_CELL, x.columns + LANES);
    for (long cell = 0; cell < cells.rows; cell++)
        for (long column = 0; column < x.columns; column += LANES)
            at(cells[cell] + column) = Number::cells_down_columns(x, cell, column);
    return {cells.data, x.columns, 1, cells.stride};
}

template <typename Number>
Right right_factor(Matrix x, Form form) {
    long depth = form == PLAIN ? x.rows : x.columns;
    long columns = form == PLAIN ? x.columns : x.rows;
    long steps = (depth + Number::PER_CELL - 1) / Number::PER_CELL;
    if (form == TRANSPOSED) steps = round_up(steps, LANES);
    Right right = {scratch.take<float>(steps * round_up(columns, TILE_COLUMNS)), steps, columns, Number::PER_CELL == 2};
    for (long first = 0; first < columns; first += TILE_COLUMNS) {
        Scope scope;
        Matrix panel = dense(right.panel(first), steps, TILE_COLUMNS);
        long width = smaller(TILE_COLUMNS, columns - first);
        if (width < TILE_COLUMNS) memset(panel.data, 0, steps * TILE_COLUMNS * sizeof(float));
        if (form == TRANSPOSED)
            transpose(Number::cells_along_rows(x.some_rows(first, width)), panel);
        else
            for (long cell = 0; cell < steps; cell++)
                for (long column = 0; column < width; column += LANES)
                    at(panel[cell] + column) = Number::cells_down_columns(x, cell, first + column);
    }
    return right;
}

// out = start + left * right, for one tile. `start` may be null for zeros, or have a stride of 0 for a bias.
template <typename Number>
inline void multiply_tile(Left left, float* right, long steps, float* start, long start_stride, Matrix out) {
    Floats sums[TILE_ROWS][TILE_VECTORS];
    float* rows[TILE_ROWS];
#pragma GCC unroll 6
    for (int i = 0; i < TILE_ROWS; i++) {
        long row = smaller(i, out.rows - 1);  // A short tile works its last row out several times.
        rows[i] = left.data + row * left.row_stride;
#pragma GCC unroll 4
        for (int j = 0; j < TILE_VECTORS; j++)
            sums[i][j] = start && j * LANES < out.columns ? at(start + row * start_stride + j * LANES) : Floats{};
    }
    for (long step = 0; step < steps; step++) {
        Floats across[TILE_VECTORS];
#pragma GCC unroll 4
        for (int j = 0; j < TILE_VECTORS; j++) across[j] = at(right + step * TILE_COLUMNS + j * LANES);
#pragma GCC unroll 6
        for (int i = 0; i < TILE_ROWS; i++) {
            uint32_t cell;
            memcpy(&cell, rows[i] + step * left.step_stride, 4);
#pragma GCC unroll 4
            for (int j = 0; j < TILE_VECTORS; j++)
                sums[i][j] = Number::add_product(sums[i][j], (Floats)(cell + Bits{}), across[j]);
        }
    }
#pragma GCC unroll 6
    for (int i = 0; i < TILE_ROWS; i++)
#pragma GCC unroll 4
        for (int j = 0; j < TILE_VECTORS; j++)
            if (i < out.rows && j * LANES < out.columns) at(out[i] + j * LANES) = sums[i][j];
}

template <typename Number>
void multiply_cells(Matrix x, Form form, Right right, Matrix out, Result result, float* bias) {
    Scope scope;
    Left left = left_factor<Number>(x, form);
    long depth = form == PLAIN ? x.columns : x.rows;
    long steps = (depth + Number::PER_CELL - 1) / Number::PER_CELL;
    for (long step = 0; step < steps; step += BLOCK_CELLS)
        for (long block = 0; block < out.rows; block += BLOCK_ROWS)
            for (long column = 0; column < out.columns; column += TILE_COLUMNS)
                for (long row = block; row < smaller(block + BLOCK_ROWS, out.rows); row += TILE_ROWS) {
                    long height = smaller(TILE_ROWS, out.rows - row);
                    Matrix tile = out.part(row, height, column, smaller(TILE_COLUMNS, out.columns - column));
                    Left strip = left;
                    strip.data += row * left.row_stride + step * left.step_stride;
                    bool adding = result == ADD || step > 0;
                    float* start = adding ? tile.data : bias ? bias + column : nullptr;
                    float* panel = right.panel(column) + step * TILE_COLUMNS;
                    long count = smaller(BLOCK_CELLS, steps - step);
                    multiply_tile<Number>(strip, panel, count, start, adding ? out.stride : 0, tile);
                }
}

// Lay a right factor out once, to use it in several products.
inline Right prepare(Matrix x, Form form, bool bf16) {
    return bf16 ? right_factor<BFloat16>(x, form) : right_factor<Float32>(x, form);
}

// out = x * right + bias, or out += x * right.
inline void multiply(Matrix x, Form form, Right right, Matrix out, Result result, float* bias = nullptr) {
    if (right.bf16)
        multiply_cells<BFloat16>(x, form, right, out, result, bias);
    else
        multiply_cells<Float32>(x, form, right, out, result, bias);
}

// out = left * right in float32, without laying anything out: for the tiny matrices of one head on one sentence.
inline void multiply_small(Matrix x, Form form, Matrix right, Matrix out) {
    constexpr int ROWS = 8;
    long row_stride = form == PLAIN ? x.stride : 1;
    long step_stride = form == PLAIN ? 1 : x.stride;
    for (long row = 0; row < out.rows; row += ROWS) {
        float* rows[ROWS];
#pragma GCC unroll 8
        for (int i = 0; i < ROWS; i++) rows[i] = x.data + smaller(row + i, out.rows - 1) * row_stride;
        for (long column = 0; column < out.columns; column += LANES) {
            Floats sums[ROWS] = {};
            for (long step = 0; step < right.rows; step++) {
                Floats across = at(right[step] + column);
#pragma GCC unroll 8
                for (int i = 0; i < ROWS; i++) sums[i] += rows[i][step * step_stride] * across;
            }
#pragma GCC unroll 8
            for (int i = 0; i < ROWS; i++)
                if (row + i < out.rows) at(out[row + i] + column) = sums[i];
        }
    }
}
