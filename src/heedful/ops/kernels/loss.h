// The output projection and its loss, with the gradients. `ops/loss.py` has the plain twin and the explanation.
#pragma once
#include "layers.h"

// Python fills this in; `ops/kernels/structures.py` lists the same fields.
struct Loss {
    long vocabulary;
    long* targets;       // For each token, the right piece's place among the competing pieces.
    long competing;      // How many pieces the softmax is over.
    long* sample;        // Which they are, or null for all.
    float* log_weights;  // Added to their logits, or null.
    double smoothing;
    double r_drop;  // If it is not 0, the second half of the tokens repeats the first under other dropout.
    double loss, nll;  // The results, summed over the tokens.
};

// Turn one token's logits into probabilities, in place, and add its losses. The row is padded with -infinity.
inline void softmax_row(Loss& loss, float* logits, long width, long right) {
    Floats highest = splat(-INFINITY);
    for (long j = 0; j < width; j += LANES) highest = larger(highest, at(logits + j));
    float top = highest[0];
    for (int lane = 1; lane < LANES; lane++) top = highest[lane] > top ? highest[lane] : top;
    float right_logit = logits[right];
    Floats sum = {};
    for (long j = 0; j < width; j += LANES) sum += at(logits + j) = exponential(at(logits + j) - top);
    float inverse = 1 / total(sum);
    for (long j = 0; j < width; j += LANES) at(logits + j) *= inverse;
    float nll = top - right_logit - logf(inverse);
    loss.nll += nll;
    loss.loss += nll + loss.smoothing * right_logit;
}

// Label smoothing rewards the mean logit, which is the hidden state times the mean embedding.
inline void add_smoothing(Loss& loss, Matrix hidden, Matrix d_hidden, Matrix projection, Matrix d_projection) {
    float* shares = scratch.take<float>(loss.competing);
    float sum = 0;
    for (long i = 0; i < loss.competing; i++) sum += shares[i] = loss.sample ? expf(loss.log_weights[i]) : 1;
    for (long i = 0; i < loss.competing; i++) shares[i] *= loss.smoothing / sum;

    long d_model = hidden.columns;
    float* smoothed = zeros(1, d_model).data;  // The mean embedding, times the smoothing.
    float* hidden_sum = zeros(1, d_model).data;
    for (long i = 0; i < loss.competing; i++)
        for (long j = 0; j < d_model; j += LANES) at(smoothed + j) += shares[i] * at(projection[i] + j);
    for (long row = 0; row < hidden.rows; row++)
        for (long j = 0; j < d_model; j += LANES) {
            at(hidden_sum + j) += at(hidden[row] + j);
            at(d_hidden[row] + j) -= at(smoothed + j);
        }
    for (long i = 0; i < loss.competing; i++)
        for (long j = 0; j < d_model; j += LANES) at(d_projection[i] + j) -= shares[i] * at(hidden_sum + j);
    for (long j = 0; j < d_model; j++) loss.loss -= smoothed[j] * hidden_sum[j];
}

// Writes `d_hidden`, and adds to the embedding's gradient.
inline void project_and_score(Loss& loss, Matrix hidden, Matrix d_hidden, Parameter embedding, bool bf16) {
    Scope scope;
    long d_model = hidden.columns;
    Matrix weight = dense(embedding.value, loss.vocabulary, d_model);
    Matrix d_weight = dense(embedding.gradient, loss.vocabulary, d_model);

    long width = round_up(loss.competing, 16);
    Matrix projection = zeros(width, d_model);
    Matrix d_projection = zeros(width, d_model);
    float* bias = scratch.take<float>(width);
    for (long j = 0; j < width; j++) bias[j] = j >= loss.competing ? -INFINITY : loss.sample ? loss.log_weights[j] : 0;
    for (long j = 0; j < loss.competing; j++)
        memcpy(projection[j], weight[loss.sample ? loss.sample[j] : j], d_model * sizeof(float));
    Right to_logits = prepare(projection, TRANSPOSED, bf16);
    Right from_logits = prepare(projection, PLAIN, bf16);

    // A chunk of tokens at a time, so that their logits stay in the cache. With R-Drop, both copies of them.
    int copies = loss.r_drop ? 2 : 1;
    long tokens = hidden.rows / copies;
    long chunk = width * d_model > (1 << 21) ? 240 : 96;  // A large projection is read from memory for each chunk.
    for (long first = 0; first < tokens; first += chunk) {
        Scope chunk_scope;
        long count = smaller(chunk, tokens - first);
        Matrix logits[2];
        for (int copy = 0; copy < copies; copy++) {
            logits[copy] = empty(count, width);
            multiply(hidden.some_rows(copy * tokens + first, count), PLAIN, to_logits, logits[copy], REPLACE, bias);
            for (long i = 0; i < count; i++) softmax_row(loss, logits[copy][i], width, loss.targets[first + i]);
        }
        for (long j = 0; copies == 2 && j < count * width; j += LANES) {
            Floats apart = (float)loss.r_drop * (at(logits[0].data + j) - at(logits[1].data + j));
            at(logits[0].data + j) += apart;
            at(logits[1].data + j) -= apart;
        }
        for (int copy = 0; copy < copies; copy++) {
            Matrix gradient = logits[copy];
            for (long i = 0; i < count; i++) gradient[i][loss.targets[first + i]] -= 1 - loss.smoothing;
            long row = copy * tokens + first;
            multiply(gradient, PLAIN, from_logits, d_hidden.some_rows(row, count), REPLACE);
            multiply(gradient, TRANSPOSED, prepare(hidden.some_rows(row, count), PLAIN, bf16), d_projection, ADD);
        }
    }
    add_smoothing(loss, hidden, d_hidden, projection, d_projection);
    for (long i = 0; i < loss.competing; i++)
        for (long j = 0; j < d_model; j += LANES)
            at(d_weight[loss.sample ? loss.sample[i] : i] + j) += at(d_projection[i] + j);
}
