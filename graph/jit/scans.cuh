/* What a kernel includes if it scans. Its blocks take tiles in order, and read memory once.
 *
 * Each tile leaves its total in scratch. So does each group of 32 tiles, each group of 32 groups,
 * and so on: these are the levels. What comes before a tile is then up to 31 totals of each level,
 * one level for each digit of its number. So terms combine in a fixed order, and no chain of waits
 * is longer than the number of levels. A tile waits only for earlier ones, which are running. */
#ifndef STF_SCANS_
#define STF_SCANS_

#include "teams.cuh"

namespace stf_ {

/* One element as accumulators. An `Op` has the type T, identity() and combine(a, b). */
template <class Op> struct stf_term_of_ {
    typename Op::T value;
    void stf_start_() { value = Op::identity(); }
    void stf_fold_(const stf_term_of_ &later) { value = Op::combine(value, later.value); }
};

template <class Sums, class Shuffle>
__forceinline__ Sums stf_shuffled_(const Sums &own, Shuffle shuffle) {
    stf_words_<Sums> other(own);
#pragma unroll(other.unroll)
    for (int w = 0; w < other.count; w++)
        other.word[w] = shuffle(other.word[w]);
    return other.sums;
}

template <class Sums> __forceinline__ Sums stf_from_below_(const Sums &own, unsigned distance) {
    return stf_shuffled_(own, [=](unsigned word) { return __shfl_up_sync(~0U, word, distance); });
}

template <class Sums> __forceinline__ Sums stf_from_last_lane_(const Sums &own) {
    return stf_shuffled_(own, [](unsigned word) { return __shfl_sync(~0U, word, 31); });
}

template <class Sums> __forceinline__ Sums stf_joined_(Sums earlier, const Sums &later) {
    earlier.stf_fold_(later);
    return earlier;
}

template <class Sums> __forceinline__ void stf_scan_warp_(Sums &own) {
#pragma unroll(sizeof(Sums) <= 16 ? 5 : 1)
    for (unsigned distance = 1; distance != 32; distance *= 2) {
        const Sums earlier = stf_from_below_(own, distance);
        if (threadIdx.x % 32 >= distance)
            own = stf_joined_(earlier, own);
    }
}

/* The totals of one scan, or of the accumulators. Each word of an entry has a flag beside it, so
 * that a reader needs no fence. */
template <class Sums> struct stf_levels_ {
    volatile uint64_t *words;
    unsigned entry_words;
    unsigned tiles;

    __forceinline__ volatile uint64_t *entry(int level, unsigned number) const {
#pragma unroll 1
        for (int below = 0; below < level; below++)
            number += tiles >> 5 * below;
        return words + (size_t)number * entry_words;
    }

    /* For a whole warp: what the level has before the tile. */
    __forceinline__ Sums before(unsigned tile, int level) const {
        const unsigned number = tile >> 5 * level;
        stf_words_<Sums> own;
        own.sums.stf_start_();
        if (threadIdx.x % 32 < number % 32) {
            const volatile uint64_t *const from = entry(level, number / 32 * 32 + threadIdx.x % 32);
            for (;; stf_pause_()) {
                uint64_t flags = ~(uint64_t)0;
#pragma unroll(own.unroll)
                for (int w = 0; w < own.count; w++) {
                    const uint64_t word = from[w];
                    own.word[w] = (unsigned)word;
                    flags &= word;
                }
                if (flags >> 32 != 0)
                    break;
            }
        }
        stf_scan_warp_(own.sums);
        return stf_from_last_lane_(own.sums);
    }

    __forceinline__ void leave(unsigned tile, int level, const Sums &total) const {
        const stf_words_<Sums> own(total);
        volatile uint64_t *const to = entry(level, tile >> 5 * level);
#pragma unroll(own.unroll)
        for (int w = 0; w < own.count; w++)
            if (threadIdx.x % 32 == 0)
                to[w] = (uint64_t)1 << 32 | own.word[w];
    }

    /* For a whole warp, whose first lane has the tile's total. The last tile of a group leaves the
     * group's too. */
    __forceinline__ void publish(unsigned tile, Sums total) const {
#pragma unroll 1
        for (int level = 0;; level++) {
            leave(tile, level, total);
            if ((tile >> 5 * level) % 32 != 31)
                return;
            total = stf_joined_(before(tile, level), total);
        }
    }
};

/* A warp has `batch` runs of 32 points, one after another. */
template <class Sides, int batch, int warps> struct stf_scan_ : Sides {
    typedef typename Sides::Item Item;
    static constexpr unsigned tile_points = 32 * warps * batch;

    Item most = ~(Item)0;

    template <int index> __forceinline__ stf_scan_ below(int64_t bound) const {
        return {*this, this->count_below(index, bound)};
    }

    __forceinline__ Item count() const {
        const Item all = (Item)this->side(0)[Sides::COUNT];
        return all < most ? all : most;
    }
};

/* A block's way through the tiles. */
template <class Box, int batch, int warps> struct stf_tiling_ {
    typedef typename Box::Item Item;
    static_assert(5 * (warps - 1) >= 32, "each level has a warp, and one more publishes");

    const Box box;
    uint64_t *const scratch;
    const unsigned entry_words;
    stf_counters_ *const counters;
    const unsigned tiles = (unsigned)((box.count() + Box::tile_points - 1) / Box::tile_points);
    unsigned tile = 0;

    template <class Sums> __forceinline__ stf_levels_<Sums> levels(unsigned first_word) const {
        return {scratch + first_word, entry_words, tiles};
    }

    __forceinline__ void clear_scratch() const {
        const uint64_t words = (uint64_t)(tiles + tiles / 31) * entry_words;
        stf_prepare_(counters, words, [&](uint64_t first, uint64_t end) {
#pragma unroll 1
            for (uint64_t w = first + threadIdx.x; w < end; w += 32 * warps)
                scratch[w] = 0;
        });
        stf_await_prepared_(counters, words);
    }

    template <class Sweep> __forceinline__ void run_tile(Sweep &sweep) const {
        const Item left = box.count() - (Item)tile * Box::tile_points;
        const unsigned first = threadIdx.x / 32 * 32 * batch + threadIdx.x % 32;
        const Item place = (Item)tile * Box::tile_points + first;
        if (batch > 1 && left >= Box::tile_points)
            sweep(stf_count_<batch>(), box.point(&place), batch);
        else
            sweep(stf_count_<batch>(), box.point(&place),
                  left > first ? (int)(left - first < 32 * batch ? (left - first + 31) / 32 : batch)
                               : 0);
    }

    /* Memory streams in some tiles ahead, while blocks wait for each other. */
    template <class Prefetch, class Sweep, class End>
    __forceinline__ void run(Prefetch prefetch, Sweep sweep, End end_of_tile) {
        clear_scratch();
#pragma unroll 1
        while ((tile = stf_take_number_(&counters->taken_tiles)) < tiles) {
            const Item ahead =
                ((Item)tile + gridDim.x / 4) * Box::tile_points + threadIdx.x * batch;
            if (batch > 1 && ahead < box.count())
                prefetch(stf_count_<1>(), box.point(&ahead), 1);
            run_tile(sweep);
            end_of_tile();
        }
    }

    /* Where a warp keeps term n of its own, so that lanes use different banks whether they take
     * neighbouring terms or neighbouring runs of `batch`. */
    static __forceinline__ unsigned slot(unsigned n) {
        return n + n / 32;
    }

    /* Replaces a thread's terms with their prefixes. Every thread of the block calls it. Between,
     * the terms change places, so that each thread has a run of them. */
    template <class Op, bool inclusive, int first_word, class Element>
    __forceinline__ void scan(Element (&elements)[batch], int exist) const {
        typedef stf_term_of_<Op> Term;
        __shared__ stf_words_<Term> of_warp[warps], of_level[warps];
        __shared__ stf_raw_<Term> exchange[batch > 1 ? warps * 33 * batch : 1];
        const unsigned lane = threadIdx.x % 32;
        Term terms[batch];
        stf_raw_<Term> *const across = exchange + threadIdx.x / 32 * 33 * batch + lane;
        stf_raw_<Term> *const along = across - lane + slot(lane * batch);
#pragma unroll
        for (int n = 0; n < batch; n++) {
            terms[n].stf_start_();
            if (n < exist)
                stf_copy_(terms[n].value, elements[n]);
            if (batch > 1)
                stf_copy_(across[33 * n], terms[n]);
        }
        __syncwarp();
        Term total;
#pragma unroll
        for (int n = 0; n < batch; n++) {
            if (batch > 1)
                stf_copy_(terms[n], along[n]);
            total = n == 0 ? terms[0] : stf_joined_(total, terms[n]);
        }
        stf_scan_warp_(total);
        Term in_warp = stf_from_below_(total, 1);
        if (lane == 0)
            in_warp.stf_start_();
        total = stf_from_last_lane_(total);
        const unsigned warp = threadIdx.x / 32;
        const int level_count = tile == 0 ? 0 : (36 - __clz(tile)) / 5;
        if (threadIdx.x % 32 == 0)
            of_warp[warp].sums = total;
        __syncthreads();

        Term earlier;
        earlier.stf_start_();
#pragma unroll(sizeof(Term) <= 16 ? warps - 1 : 1)
        for (unsigned other = 0; other < warps - 1; other++)
            if (other < warp)
                earlier.stf_fold_(of_warp[other].sums);
        if (warp == warps - 1) {
            levels<Term>(first_word).publish(tile, stf_joined_(earlier, total));
        } else if (warp < level_count) {
            const Term part = levels<Term>(first_word).before(tile, warp);
            if (threadIdx.x % 32 == 0)
                of_level[warp].sums = part;
        }
        __syncthreads();

#pragma unroll 1
        for (int level = 0; level < level_count; level++)
            earlier = stf_joined_(of_level[level].sums, earlier);
        earlier.stf_fold_(in_warp);
#pragma unroll
        for (int n = 0; n < batch; n++) {
            const Term before = earlier;
            earlier.stf_fold_(batch > 1 ? stf_as_<Term>(along[n]) : terms[n]);
            if (batch > 1)
                stf_copy_(along[n], inclusive ? earlier : before);
            else
                stf_copy_(elements[n], inclusive ? earlier : before);
        }
        __syncwarp();
#pragma unroll
        for (int n = 0; batch > 1 && n < batch; n++)
            stf_copy_(elements[n], across[33 * n]);
    }

    /* Which tiles a block takes depends on timing, so its accumulators start again with each. */
    template <class Sums> __forceinline__ void leave_sums(Sums &own, unsigned first_word) const {
        stf_fold_block_<true>(own);
        if (threadIdx.x < 32)
            levels<Sums>(first_word).publish(tile, own);
        own.stf_start_();
    }

    /* True for the first warp of the last block to get here. It sees what all have written. */
    __forceinline__ bool ends_last() const {
        if (!__syncthreads_or(stf_ends_last_(counters)) || threadIdx.x >= 32)
            return false;
        if (threadIdx.x == 0)
            counters->taken_tiles = 0;
        return true;
    }

    /* For that warp. */
    template <class Sums> __forceinline__ void gather_sums(Sums &own, unsigned first_word) const {
#pragma unroll 1
        for (int level = 0; (uint64_t)tiles >> 5 * level != 0; level++)
            own = stf_joined_(levels<Sums>(first_word).before(tiles, level), own);
    }
};

template <class Sides, int batch, int warps>
__forceinline__ stf_tiling_<stf_scan_<Sides, batch, warps>, batch, warps>
stf_tiling_of_(stf_scan_<Sides, batch, warps> box, unsigned *scratch, unsigned entry_words,
               stf_counters_ *counters) {
    return {box, (uint64_t *)scratch, entry_words, counters};
}

} // namespace stf_

#endif
