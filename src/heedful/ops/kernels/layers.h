// The layers of `models/transformer.py`, each with its backward pass. A row is one real token: there is no padding.
//
// A `forward` keeps what its `backward` needs. A `backward` takes the gradient at the output, adds to the gradients of
// its parameters, and gives the gradient at the input.
#pragma once
#include "products.h"

// A parameter and its gradient, each as a plain array.
struct Parameter {
    float* value;
    float* gradient;
};

// The rows of sentence i are from starts[i] up to starts[i + 1].
struct Sentences {
    long count;
    long* starts;

    long length(long i) const { return starts[i + 1] - starts[i]; }
    long tokens() const { return starts[count]; }
};

struct Linear {
    Parameter weight, bias;
    long inputs, outputs;
    bool bf16;
    Matrix input;

    Matrix forward(Matrix x) {
        input = x;
        Matrix y = empty(x.rows, outputs);
        Scope scope;
        multiply(x, PLAIN, prepare(dense(weight.value, outputs, inputs), TRANSPOSED, bf16), y, REPLACE, bias.value);
        return y;
    }

    void backward(Matrix dy, Matrix dx, Result result) {
        Scope scope;
        multiply(dy, TRANSPOSED, prepare(input, PLAIN, bf16), dense(weight.gradient, outputs, inputs), ADD);
        for (long row = 0; row < dy.rows; row++)
            for (long j = 0; j < outputs; j += LANES) at(bias.gradient + j) += at(dy[row] + j);
        multiply(dy, PLAIN, prepare(dense(weight.value, outputs, inputs), PLAIN, bf16), dx, result);
    }
};

struct LayerNorm {
    Parameter gain, bias;
    Matrix normalised;
    float* inverse_deviations;

    Matrix forward(Matrix x) {
        Matrix y = empty(x.rows, x.columns);
        normalised = empty(x.rows, x.columns);
        inverse_deviations = scratch.take<float>(x.rows);
        for (long row = 0; row < x.rows; row++) {
            Floats sum = {};
            for (long j = 0; j < x.columns; j += LANES) sum += at(x[row] + j);
            float mean = total(sum) / x.columns;
            Floats squares = {};
            for (long j = 0; j < x.columns; j += LANES) squares += (at(x[row] + j) - mean) * (at(x[row] + j) - mean);
            float inverse = inverse_deviations[row] = 1 / sqrtf(total(squares) / x.columns + 1e-5f);
            for (long j = 0; j < x.columns; j += LANES) {
                Floats unit = at(normalised[row] + j) = (at(x[row] + j) - mean) * inverse;
                at(y[row] + j) = unit * at(gain.value + j) + at(bias.value + j);
            }
        }
        return y;
    }

    // `dx` may be `dy` itself.
    void backward(Matrix dy, Matrix dx, Result result) {
        for (long row = 0; row < dy.rows; row++) {
            Floats sum = {};
            Floats along = {};
            for (long j = 0; j < dy.columns; j += LANES) {
                Floats d_unit = at(dy[row] + j) * at(gain.value + j);
                sum += d_unit;
                along += d_unit * at(normalised[row] + j);
                at(gain.gradient + j) += at(dy[row] + j) * at(normalised[row] + j);
                at(bias.gradient + j) += at(dy[row] + j);
            }
            float mean = total(sum) / dy.columns;
            float slope = total(along) / dy.columns;
            for (long j = 0; j < dy.columns; j += LANES) {
                Floats centred = at(dy[row] + j) * at(gain.value + j) - mean - slope * at(normalised[row] + j);
                Floats change = centred * inverse_deviations[row];
                at(dx[row] + j) = result == ADD ? at(dx[row] + j) + change : change;
            }
        }
    }
};

// Each element's fate is a hash of its place and a key, so the backward pass needs no stored mask.
struct Dropout {
    float rate;
    uint32_t key;

    // 0 for an element that is dropped, and 1 / (1 - rate) for one that is kept.
    Floats factors(long place) const {
        if (rate == 0) return splat(1);
        Bits bits = ((Bits)lane_numbers() + (uint32_t)place) * 0x9E3779B1u + key;
        bits = (bits ^ (bits >> 16)) * 0x85EBCA6Bu;
        bits = (bits ^ (bits >> 13)) * 0xC2B2AE35u;
        return (Integers)(bits >> 8) >= (int32_t)(rate * (1 << 24)) ? splat(1 / (1 - rate)) : Floats{};
    }

    // out = dropout(x), or out = base + dropout(x).
    void apply(Matrix x, Matrix out, Matrix* base = nullptr) const {
        for (long row = 0; row < x.rows; row++)
            for (long j = 0; j < x.columns; j += LANES) {
                Floats kept = at(x[row] + j) * factors(row * x.columns + j);
                at(out[row] + j) = base ? at((*base)[row] + j) + kept : kept;
            }
    }
};

// Equation 1 for every head of every sentence. Weights are kept as [key, query], so that a vector holds several
// queries' softmaxes and nothing is summed across lanes.
struct Attention {
    long heads;
    float scale;
    bool causal;
    Sentences queries, keys;
    Matrix query, key_value;  // Keys and values lie side by side.
    Matrix* weights;          // For each sentence and head.

    Matrix forward(Matrix all_queries, Matrix all_keys_values) {
        query = all_queries;
        key_value = all_keys_values;
        Matrix output = empty(query.rows, query.columns);
        weights = scratch.take<Matrix>(queries.count * heads);
        for (long i = 0; i < queries.count; i++)
            for (long head = 0; head < heads; head++) {
                Matrix scores = weights[i * heads + head] = empty(keys.length(i), queries.length(i));
                Scope scope;
                multiply_small(of_keys(key_value, i, head), PLAIN, transposed(of_queries(query, i, head)), scores);
                softmax(scores);
                multiply_small(scores, TRANSPOSED, of_values(key_value, i, head), of_queries(output, i, head));
            }
        return output;
    }

    void backward(Matrix d_output, Matrix d_query, Matrix d_key_value) {
        for (long i = 0; i < queries.count; i++)
            for (long head = 0; head < heads; head++) {
                Scope scope;
                Matrix w = weights[i * heads + head];
                Matrix dy = of_queries(d_output, i, head);
                multiply_small(w, PLAIN, dy, of_values(d_key_value, i, head));
                Matrix d_scores = empty(w.rows, w.columns);
                multiply_small(of_values(key_value, i, head), PLAIN, transposed(dy), d_scores);
                softmax_backward(w, d_scores);
                multiply_small(d_scores, PLAIN, of_queries(query, i, head), of_keys(d_key_value, i, head));
                multiply_small(d_scores, TRANSPOSED, of_keys(key_value, i, head), of_queries(d_query, i, head));
            }
    }

    // One head's columns, in one sentence's rows.
    Matrix of_queries(Matrix x, long i, long head) const {
        return x.part(queries.starts[i], queries.length(i), head * d_k(), d_k());
    }
    Matrix of_keys(Matrix x, long i, long head) const {
        return x.part(keys.starts[i], keys.length(i), head * d_k(), d_k());
    }
    Matrix of_values(Matrix x, long i, long head) const { return of_keys(x, i, heads + head); }
    long d_k() const { return query.columns / heads; }

    static Matrix transposed(Matrix x) {
        Matrix result = empty(x.columns, x.rows);
        transpose(x, result);
        return result;
    }

    void softmax(Matrix scores) const {
        for (long j = 0; j < scores.columns; j += LANES) {
            Floats highest = splat(-INFINITY);
            for (long key = 0; key < scores.rows; key++) {
                Floats score = at(scores[key] + j) * scale;
                if (causal) score = lane_numbers() + (int32_t)j >= (int32_t)key ? score : splat(-INFINITY);
                at(scores[key] + j) = score;
                highest = larger(highest, score);
            }
            Floats sum = {};
            for (long key = 0; key < scores.rows; key++)
                sum += at(scores[key] + j) = exponential(at(scores[key] + j) - highest);
            Floats inverse = 1 / sum;
            for (long key = 0; key < scores.rows; key++) at(scores[key] + j) *= inverse;
        }
    }

    // From the gradient at the weights to that at the scores, in place.
    void softmax_backward(Matrix w, Matrix gradient) const {
        for (long j = 0; j < w.columns; j += LANES) {
            Floats mean = {};
            for (long key = 0; key < w.rows; key++) mean += at(w[key] + j) * at(gradient[key] + j);
            for (long key = 0; key < w.rows; key++)
                at(gradient[key] + j) = (at(gradient[key] + j) - mean) * at(w[key] + j) * scale;
        }
    }
};

struct MultiHeadAttention {
    Linear w_q, w_kv, w_o;
    Attention attention;

    Matrix forward(Matrix x, Matrix memory) {
        return w_o.forward(attention.forward(w_q.forward(x), w_kv.forward(memory)));
    }

    // The gradient at the memory is added to `d_memory`, which in self-attention is `dx`.
    void backward(Matrix dy, Matrix dx, Result result, Matrix d_memory) {
        Scope scope;
        Matrix d_heads = empty(dy.rows, dy.columns);
        Matrix d_query = empty(dy.rows, dy.columns);
        Matrix d_key_value = empty(d_memory.rows, 2 * dy.columns);
        w_o.backward(dy, d_heads, REPLACE);
        attention.backward(d_heads, d_query, d_key_value);
        w_q.backward(d_query, dx, result);
        w_kv.backward(d_key_value, d_memory, ADD);
    }
};

struct FeedForward {
    Linear w_1, w_2;

    Matrix forward(Matrix x) {
        Matrix inner = w_1.forward(x);
        for (long j = 0; j < inner.rows * inner.stride; j += LANES)
            at(inner.data + j) = larger(Floats{}, at(inner.data + j));
        return w_2.forward(inner);
    }

    void backward(Matrix dy, Matrix dx, Result result) {
        Scope scope;
        Matrix inner = w_2.input;
        Matrix d_inner = empty(inner.rows, inner.columns);
        w_2.backward(dy, d_inner, REPLACE);
        for (long j = 0; j < inner.rows * inner.stride; j += LANES)
            at(d_inner.data + j) = at(inner.data + j) > 0 ? at(d_inner.data + j) : Floats{};
        w_1.backward(d_inner, dx, result);
    }
};

// The residual connection, dropout and layer norm around a sublayer.
struct Residual {
    LayerNorm norm;
    Dropout dropout;
    bool norm_first;

    template <typename Sublayer>
    Matrix forward(Matrix x, Sublayer sublayer) {
        Matrix y = sublayer(norm_first ? norm.forward(x) : x);
        dropout.apply(y, y, &x);
        return norm_first ? y : norm.forward(y);
    }

    // `gradient` comes in as that at the output, and leaves as that at the input.
    template <typename Sublayer>
    void backward(Matrix gradient, Sublayer sublayer) {
        Scope scope;
        if (!norm_first) norm.backward(gradient, gradient, REPLACE);
        Matrix dy = empty(gradient.rows, gradient.columns);
        dropout.apply(gradient, dy);
        if (norm_first) {
            Matrix d_normalised = empty(gradient.rows, gradient.columns);
            sublayer(dy, d_normalised, REPLACE);
            norm.backward(d_normalised, gradient, ADD);
        } else {
            sublayer(dy, gradient, ADD);
        }
    }
};
