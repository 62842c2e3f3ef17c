/* What a kernel includes if teams of its threads share lines of the box: the rows of reductions,
 * the columns of tiles, or a scan. lib/ir/launch.h describes the frame.
 *
 * A sweep here also takes how many points of its batch exist. */
#ifndef STF_TEAMS_
#define STF_TEAMS_

namespace stf_ {

/* A place counts an index's values from its lower bound. */
template <class Index_, int... order> struct stf_sides_ {
    typedef Index_ Index;
    typedef typename stf_either_type_<sizeof(Index) == 8, uint64_t, unsigned>::type Item;
    enum { ITEMS, ROWS, STEPS, SIDES };
    enum { LOWER, COUNT, DIVISOR, SIDE_WORDS = DIVISOR + 3 };
    static constexpr int rank = sizeof...(order);
    static constexpr unsigned all = (1U << rank) - 1;

    const Index *words;

    __forceinline__ const Index *side(int d) const { return words + SIDES + SIDE_WORDS * d; }

    __forceinline__ Item count_below(int d, int64_t bound) const {
        return stf_count_below_(side(d)[LOWER], bound, (Item)side(d)[COUNT]);
    }

    /* Sets the places of some indices from their number, in which the fastest is the lowest digit.
     */
    template <unsigned indices> __forceinline__ void split(Item number, Item *places) const {
        constexpr int fastest[] = {order...};
        unsigned left = indices;
#pragma unroll
        for (int s = 0; s < rank; s++) {
            const int d = fastest[s];
            if (!(indices >> d & 1))
                continue;
            left &= ~(1U << d);
            const Item outer = left != 0 ? stf_divide_(number, side(d) + DIVISOR) : 0;
            places[d] = number - outer * (Item)side(d)[DIVISOR];
            number = outer;
        }
    }

    __forceinline__ stf_point_<Index> point(const Item *places) const {
        stf_point_<Index> at = {};
#pragma unroll
        for (int d = 0; d < rank; d++)
            at.index[d] = (Index)(places[d] + (Item)side(d)[LOWER]);
        return at;
    }

    /* Runs a thread's batch, which starts `lane` past its team's. All threads of a block take the
     * same branch, as the sweep may have barriers. */
    template <int along, int team, int batch, class Sweep>
    __forceinline__ void run(Item *places, unsigned lane, bool all_exist, bool exists,
                             Sweep &sweep) const {
        const Item left = (Item)side(along)[COUNT] - places[along];
        places[along] += lane;
        if (batch > 1 && all_exist && left >= team * batch)
            sweep(stf_count_<batch>(), point(places), batch);
        else
            sweep(stf_count_<batch>(), point(places),
                  exists ? (int)(((left < team * batch ? left : team * batch) + team - 1 - lane) /
                                 team)
                         : 0);
    }
};

/* A block has `group` rows, each with a `team` of threads. If they go `across`, neighbouring
 * threads have neighbouring rows. The grid's second dimension splits each row into parts. */
template <class Sides, unsigned kept, int along, int batch, int team, int group, bool across>
struct stf_rows_ : Sides {
    typedef typename Sides::Item Item;
    static constexpr unsigned threads = team * group;

    Item live_rows = ~(Item)0; /* later ones have no points that run */
    Item steps = (Item)this->words[Sides::STEPS];

    /* Leaves out work past a bound on the slowest of the kept indices, or of the others. */
    template <int index> __forceinline__ stf_rows_ below(int64_t bound) const {
        constexpr unsigned alike = kept >> index & 1 ? kept : ~kept;
        constexpr unsigned width = index == along ? team * batch : 1;
        Item count = (this->count_below(index, bound) + width - 1) / width;
#pragma unroll
        for (int d = 0; d < Sides::rank; d++)
            if (d != index && (alike >> d & 1))
                count *= (Item)this->side(d)[Sides::DIVISOR];
        return {*this, alike == kept ? count : live_rows,
                alike == kept ? steps : (count < steps ? count : steps)};
    }

    /* The point of a loop over the rows. */
    template <class Point> static __forceinline__ Point of_row(const Point &point) {
        Point row = {};
        int rank = 0;
#pragma unroll
        for (int d = 0; d < Sides::rank; d++)
            if (kept >> d & 1)
                row.index[rank++] = point.index[d];
        return row;
    }

    static __forceinline__ unsigned lane() {
        return across ? threadIdx.x / group : threadIdx.x % team;
    }

    static __forceinline__ Item row_of(Item item) {
        return item * group + (across ? threadIdx.x % group : threadIdx.x / team);
    }

    __forceinline__ Item rows() const {
        return (Item)this->words[Sides::ROWS];
    }

    __forceinline__ auto start_of(Item row) const {
        Item places[Sides::rank] = {};
        this->template split<kept>(row, places);
        return this->point(places);
    }

    template <class Sweep> __forceinline__ void run_step(Item item, Item step, Sweep &sweep) const {
        Item places[Sides::rank] = {};
        this->template split<kept>(row_of(item), places);
        this->template split<(Sides::all & ~kept)>(step, places);
        places[along] *= team * batch;
        this->template run<along, team, batch>(places, lane(),
                                               group == 1 || (item + 1) * group <= rows(),
                                               row_of(item) < rows(), sweep);
    }

    /* A device holds about half of these at once. */
    static constexpr unsigned few_blocks = (1 << 19) / threads, few_steps = 4;

    /* For the blocks that may start before the kernel's predecessor has ended. A longer kernel
     * gains nothing by it. */
    template <class Sweep, class End>
    __forceinline__ void prefetch(Sweep sweep, End end_of_row) const {
        const Item item = blockIdx.x;
        if (blockIdx.x + blockIdx.y * gridDim.x >= few_blocks / 2 ||
            gridDim.x * gridDim.y > few_blocks || steps > few_steps * gridDim.y ||
            item >= (Item)this->words[Sides::ITEMS])
            return;
#pragma unroll 1
        for (Item step = blockIdx.y; step < steps; step += gridDim.y)
            run_step(item, step, sweep);
        if (lane() == 0 && row_of(item) < rows())
            end_of_row(stf_count_<1>(), of_row(start_of(row_of(item))), 1);
    }

    /* A wide box may have more items than a grid has blocks. */
    template <class Run> __forceinline__ void each_item(Run run) const {
        for (Item item = blockIdx.x; item < (Item)this->words[Sides::ITEMS]; item += gridDim.x) {
            run(item);
            if (sizeof(Item) == 4)
                return;
            __syncthreads();
        }
    }

    /* Warps pass their totals to the first, as many at a time as fit. */
    template <class Sums> static __forceinline__ void fold_across(Sums &own) {
        constexpr unsigned warps = threads / 32;
        constexpr unsigned fit = (16 << 10) / (group * sizeof(stf_words_<Sums>));
        constexpr unsigned slots = fit == 0 ? 1 : fit < warps ? fit : warps;
        __shared__ stf_words_<Sums> of_warp[slots * group];
        stf_fold_warp_<true>(own, 32, 32, group);
#pragma unroll 1
        for (unsigned first = 1; first < warps; first += slots) {
            const unsigned slot = threadIdx.x / 32 - first;
            if (slot < slots && threadIdx.x % 32 < group)
                of_warp[slot * group + threadIdx.x % 32].sums = own;
            __syncthreads();
#pragma unroll(sizeof(Sums) <= 16 ? 8 : 1)
            for (unsigned s = 0; threadIdx.x < group && s < slots && first + s < warps; s++)
                of_warp[s * group + threadIdx.x].fold_into(own);
            __syncthreads();
        }
    }

    /* Leaves each team's total in its first thread. A barrier must lie between two calls. */
    template <class Sums> static __forceinline__ void fold_team(Sums &own) {
        if constexpr (group == 1)
            stf_fold_block_<true>(own);
        else if constexpr (!across)
            stf_fold_warp_<true>(own, 32, team);
        else if constexpr (team > 1)
            fold_across(own);
    }

    /* The last block to finish folds the parts of every row, with as many lanes for each as it can.
     */
    template <class Sums, class Store>
    __forceinline__ void fold_parts(Sums &own, const stf_words_<Sums> *parts,
                                    stf_counters_ *counters, Store &store) const {
        __syncthreads();
        if (!__syncthreads_or(threadIdx.x == 0 &&
                              stf_finishes_last_(&counters->finished, gridDim.x * gridDim.y)))
            return;
        const unsigned count = (unsigned)rows();
        unsigned width = 32;
        while (width > 1 && width * count > threads)
            width /= 2;
#pragma unroll 1
        for (unsigned first = 0; first < count; first += threads / width) {
            const unsigned row = first + threadIdx.x / width;
            own.stf_start_();
#pragma unroll(sizeof(Sums) <= 16 ? 4 : 1)
            for (unsigned part = threadIdx.x % width; part < (row < count ? gridDim.y : 0);
                 part += width)
                stf_fold_partial_(own, parts[row * gridDim.y + part]);
            stf_fold_warp_<true>(own, 32, width);
            if (row < count && threadIdx.x % width == 0)
                store(start_of(row));
        }
    }

    /* Calls store(point) in a thread whose accumulators have the total of that point's row. */
    template <class Sums, class Sweep, class Store>
    __forceinline__ void reduce(Sums &own, unsigned *partials, stf_counters_ *counters, Sweep sweep,
                                Store store) const {
        stf_words_<Sums> *const parts = (stf_words_<Sums> *)partials;
        each_item([&](Item item) {
            own.stf_start_();
#pragma unroll 1
            for (Item step = blockIdx.y; step < steps && item * group < live_rows;
                 step += gridDim.y)
                run_step(item, step, sweep);
            fold_team(own);
            if (lane() != 0 || row_of(item) >= rows())
                return;
            if (gridDim.y == 1)
                store(start_of(row_of(item)));
            else
                parts[row_of(item) * gridDim.y + blockIdx.y].sums = own;
        });
        if (gridDim.y != 1)
            fold_parts(own, parts, counters, store);
    }

    /* Each row is one batch, and the sweep folds and stores for itself. */
    template <class Sums, class Sweep, class End>
    __forceinline__ void hold(Sums &own, Sweep sweep, End end_of_row) const {
        each_item([&](Item item) {
            own.stf_start_();
            run_step(item, 0, sweep);
            if (lane() == 0 && row_of(item) < rows())
                end_of_row(start_of(row_of(item)));
        });
    }

    /* Gives a team its first thread's value. With a block's team, it is also a barrier. */
    template <int tag, class Raw> static __forceinline__ Raw share(const Raw own) {
        if constexpr (group == 1) {
            return stf_from_first_thread_<tag>(own);
        } else {
            stf_words_<Raw> first(own);
#pragma unroll
            for (unsigned &word : first.word)
                word = __shfl_sync(~0U, word, 0, team);
            return first.sums;
        }
    }
};

/* A block has a tile. Its lanes lie along `x`, and its warps and batches along `y`. For an input
 * that runs along `y` in memory, they first change places to copy it to shared memory. */
template <class Sides, int x, int y, int batch, int warps> struct stf_tiles_ : Sides {
    typedef typename Sides::Item Item;
    static constexpr int height = warps * batch;
    static constexpr int pitch = height + 1; /* so that lanes use different banks either way */

    __forceinline__ void find_corner(Item *places) const {
        this->template split<Sides::all>(blockIdx.x, places);
        places[x] *= 32;
        places[y] *= height;
    }

    /* Past the box's end it loads the last elements again. */
    template <class Raw, class Indexing>
    __forceinline__ void copy(Raw *tile, const Raw *data, const Indexing &indexing) const {
        Item places[Sides::rank];
        find_corner(places);
        const Item first_x = places[x], first_y = places[y];
#pragma unroll
        for (int n = 0; n < batch; n++) {
            const unsigned column = threadIdx.x / 32 + warps * n % 32;
            const unsigned row = threadIdx.x % 32 + warps * n / 32 * 32;
            places[x] = ::min(first_x + column, (Item)this->side(x)[Sides::COUNT] - 1);
            places[y] = ::min(first_y + row, (Item)this->side(y)[Sides::COUNT] - 1);
            tile[column * pitch + row] = data[stf_offset_(indexing, this->point(places))];
        }
    }

    /* Where point n of the thread's batch is in such a copy. */
    static __forceinline__ unsigned own(int n) {
        return threadIdx.x % 32 * pitch + threadIdx.x / 32 + warps * n;
    }

    template <class Sweep> __forceinline__ void cover(Sweep sweep) const {
        Item places[Sides::rank];
        find_corner(places);
        const Item left = (Item)this->side(x)[Sides::COUNT] - places[x];
        places[x] += threadIdx.x % 32;
        __syncthreads();
        this->template run<y, warps, batch>(places, threadIdx.x / 32, left >= 32,
                                            threadIdx.x % 32 < left, sweep);
    }
};

} // namespace stf_

#endif
