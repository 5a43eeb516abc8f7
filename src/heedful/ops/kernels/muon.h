// Muon's update of one matrix. `ops/muon.py` has the plain twin and the explanation.
#pragma once
#include "products.h"

// Python fills this in; `ops/kernels/structures.py` lists the same fields.
struct Muon {
    long count, rows, columns, bf16;  // So many matrices of one shape, end to end.
    float *weights, *mean, *gradient;
    double momentum, negligible, decay, rate;
    long rounds;
    float* coefficients;  // a, b and c for each round.
};

inline float frobenius_norm(Matrix x) {
    Floats squares = {};
    for (long j = 0; j < x.rows * x.columns; j += LANES) squares += at(x.data + j) * at(x.data + j);
    return fmaxf(sqrtf(total(squares)), 1e-20f);
}

inline void scale(Matrix x, float factor) {
    for (long j = 0; j < x.rows * x.columns; j += LANES) at(x.data + j) *= factor;
}

// Newton–Schulz iteration: x becomes (a + b G + c G²) x in each round, where G is its Gram matrix.
inline Matrix orthogonalised(const Muon& muon, Matrix x) {
    bool tall = x.rows > x.columns;
    long side = smaller(x.rows, x.columns);
    Matrix gram = empty(side, side);
    Matrix polynomial = empty(side, side);
    Matrix next = empty(x.rows, x.columns);
    scale(x, 1 / frobenius_norm(x));
    for (long round = 0; round < muon.rounds; round++) {
        Scope scope;
        multiply(x, tall ? TRANSPOSED : PLAIN, prepare(x, tall ? PLAIN : TRANSPOSED, muon.bf16), gram, REPLACE);
        float shrink = 1;
        if (round == 0) {
            float bound = frobenius_norm(gram);
            scale(gram, 1 / bound);
            shrink = 1 / sqrtf(bound);
        }
        multiply(gram, PLAIN, prepare(gram, PLAIN, muon.bf16), polynomial, REPLACE);
        float a = shrink * muon.coefficients[3 * round];
        float b = shrink * muon.coefficients[3 * round + 1];
        float c = shrink * muon.coefficients[3 * round + 2];
        for (long j = 0; j < side * side; j += LANES)
            at(polynomial.data + j) = b * at(gram.data + j) + c * at(polynomial.data + j);
        for (long j = 0; j < side; j++) polynomial[j][j] += a;
        multiply(tall ? x : polynomial, PLAIN, prepare(tall ? polynomial : x, PLAIN, muon.bf16), next, REPLACE);
        Matrix spent = x;
        x = next;
        next = spent;
    }
    return x;
}

inline void update_matrices(const Muon& muon) {
    long size = muon.rows * muon.columns;
    float momentum = muon.momentum;
    float negligible = muon.negligible;
    for (long first = 0; first < muon.count * size; first += size) {
        Scope scope;
        Matrix direction = empty(muon.rows, muon.columns);
        for (long j = 0; j < size; j += LANES) {
            Floats gradient = at(muon.gradient + first + j);
            Floats mean = momentum * at(muon.mean + first + j) + (1 - momentum) * gradient;
            mean = at(muon.mean + first + j) = larger(mean, -mean) > negligible ? mean : Floats{};
            at(direction.data + j) = momentum * mean + (1 - momentum) * gradient;
        }
        direction = orthogonalised(muon, direction);
        for (long j = 0; j < size; j += LANES) {
            Floats& weight = at(muon.weights + first + j);
            weight = weight * (float)muon.decay - (float)muon.rate * at(direction.data + j);
        }
    }
}
