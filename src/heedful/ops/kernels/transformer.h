// The stock Transformer's forward and backward pass over one micro-batch.
#pragma once
#include "loss.h"

// Python fills this in; `ops/kernels/structures.py` lists the same fields.
struct Step {
    long d_model, heads, d_ff, encoder_layers, decoder_layers, norm_first, bf16;
    double score_scale, dropout;
    uint64_t seed;
    float** weights;  // In the order of the model's `parameters()`.
    float* gradient;  // Zeros, for all of the weights end to end.
    float* positions;  // [position, d_model]
    long sentences;
    long *source, *source_starts, *target, *target_starts;  // Token ids end to end, and where each sentence starts.
};

// Makes the layers, taking their parameters in the order in which `models/transformer.py` registers them.
struct Builder {
    Step step;

    Parameter parameter(long size) {
        step.gradient += size;
        return {*step.weights++, step.gradient - size};
    }
    Dropout dropout() {
        step.seed = step.seed * 6364136223846793005u + 1442695040888963407u;
        return {(float)step.dropout, (uint32_t)(step.seed >> 32)};
    }
    Linear linear(long inputs, long outputs) {
        return {parameter(inputs * outputs), parameter(outputs), inputs, outputs, step.bf16 != 0};
    }
    LayerNorm norm() { return {parameter(step.d_model), parameter(step.d_model)}; }
    Residual residual() { return {norm(), dropout(), step.norm_first != 0}; }
    FeedForward feed_forward() { return {linear(step.d_model, step.d_ff), linear(step.d_ff, step.d_model)}; }
    MultiHeadAttention attention(Sentences queries, Sentences keys, bool causal) {
        long d = step.d_model;
        Attention core = {step.heads, (float)step.score_scale, causal, queries, keys};
        return {linear(d, d), linear(d, 2 * d), linear(d, d), core};
    }
};

// An encoder layer, or a decoder layer if it is given the encoder's output.
struct Layer {
    MultiHeadAttention self_attention, cross_attention;
    FeedForward feed_forward;
    Residual self_residual, cross_residual, feed_residual;

    void build(Builder& make, Sentences own, Sentences* source) {
        self_attention = make.attention(own, own, source != nullptr);
        self_residual = make.residual();
        if (source) {
            cross_attention = make.attention(own, *source, false);
            cross_residual = make.residual();
        }
        feed_forward = make.feed_forward();
        feed_residual = make.residual();
    }

    Matrix forward(Matrix x, Matrix* memory) {
        x = self_residual.forward(x, [&](Matrix y) { return self_attention.forward(y, y); });
        if (memory) x = cross_residual.forward(x, [&](Matrix y) { return cross_attention.forward(y, *memory); });
        return feed_residual.forward(x, [&](Matrix y) { return feed_forward.forward(y); });
    }

    void backward(Matrix gradient, Matrix* d_memory) {
        feed_residual.backward(gradient, [&](Matrix dy, Matrix dx, Result result) {
            feed_forward.backward(dy, dx, result);
        });
        if (d_memory)
            cross_residual.backward(gradient, [&](Matrix dy, Matrix dx, Result result) {
                cross_attention.backward(dy, dx, result, *d_memory);
            });
        self_residual.backward(gradient, [&](Matrix dy, Matrix dx, Result result) {
            self_attention.backward(dy, dx, result, dx);
        });
    }
};

// The encoder or the decoder, from token ids to hidden states.
struct Stack {
    const Step& step;
    Parameter embedding;
    long* ids;
    Sentences sentences;
    long height;
    Dropout dropout;
    Layer* layers;
    LayerNorm norm;

    void build(Builder& make, Sentences* source) {
        dropout = make.dropout();
        layers = scratch.take<Layer>(height);
        for (long i = 0; i < height; i++) layers[i].build(make, sentences, source);
    }

    Matrix forward(Matrix* memory) {
        long d = step.d_model;
        Matrix x = empty(sentences.tokens(), d);
        for (long i = 0; i < sentences.count; i++)
            for (long position = 0; position < sentences.length(i); position++) {
                long row = sentences.starts[i] + position;
                float* word = embedding.value + ids[row] * d;
                for (long j = 0; j < d; j += LANES)
                    at(x[row] + j) = at(word + j) * sqrtf(d) + at(step.positions + position * d + j);
            }
        dropout.apply(x, x);
        for (long i = 0; i < height; i++) x = layers[i].forward(x, memory);
        return step.norm_first ? norm.forward(x) : x;
    }

    void backward(Matrix gradient, Matrix* d_memory) {
        long d = step.d_model;
        if (step.norm_first) norm.backward(gradient, gradient, REPLACE);
        for (long i = height - 1; i >= 0; i--) layers[i].backward(gradient, d_memory);
        dropout.apply(gradient, gradient);
        for (long row = 0; row < gradient.rows; row++)
            for (long j = 0; j < d; j += LANES)
                at(embedding.gradient + ids[row] * d + j) += at(gradient[row] + j) * sqrtf(d);
    }
};

inline void forward_and_backward(const Step& step, Loss& loss) {
    Builder make = {step};
    Parameter embedding = make.parameter(loss.vocabulary * step.d_model);
    Stack encoder = {step, embedding, step.source, {step.sentences, step.source_starts}, step.encoder_layers};
    Stack decoder = {step, embedding, step.target, {step.sentences, step.target_starts}, step.decoder_layers};
    encoder.build(make, nullptr);
    decoder.build(make, &encoder.sentences);
    if (step.norm_first) {
        encoder.norm = make.norm();
        decoder.norm = make.norm();
    }

    Matrix memory = encoder.forward(nullptr);
    Matrix hidden = decoder.forward(&memory);
    Matrix d_hidden = empty(hidden.rows, hidden.columns);
    project_and_score(loss, hidden, d_hidden, embedding, step.bf16);
    Matrix d_memory = zeros(memory.rows, memory.columns);
    decoder.backward(d_hidden, &d_memory);
    encoder.backward(d_memory, nullptr);
}
