// What Python calls. Each function returns 0, or 1 if memory ran out.
#include "muon.h"
#include "search.h"

template <typename Work>
static int guarded(Work work) {
    // Denormal numbers count as zero meanwhile: some processors take a hundred times as long over them.
    unsigned modes = _mm_getcsr();
    _mm_setcsr(modes | 0x8040);
    int failed = 0;
    try {
        Scope scope;
        work();
    } catch (OutOfMemory) {
        failed = 1;
    }
    _mm_setcsr(modes);
    return failed;
}

extern "C" int transformer_step(Step* step, Loss* loss) {
    return guarded([&] { forward_and_backward(*step, *loss); });
}

extern "C" int beam_search(Step* step, Search* search) {
    return guarded([&] { search_batch(*step, *search); });
}

extern "C" int muon_step(Muon* muon) {
    return guarded([&] { update_matrices(*muon); });
}
