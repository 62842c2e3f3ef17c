/* What a stencil kernel includes. lib/ir/strips.h describes the schedule and the frame. Every index
 * into a window is a constant once the loops here are unrolled, so windows live in registers, and
 * ptxas drops the shuffles of neighbours that a body does not read. */
#ifndef STF_STRIPS_
#define STF_STRIPS_

namespace stf_ {

/* The lowest and the highest offset along the lanes, the rows and the stream. */
template <int x0_, int x1_, int y0_, int y1_, int z0_, int z1_> struct stf_offsets_ {
    static constexpr int x0 = x0_, x1 = x1_, y0 = y0_, y1 = y1_, z0 = z0_, z1 = z1_;
};

/* Keeps the compiler from holding each bit's invariant part in a register of its own. */
inline unsigned stf_opaque_(unsigned bits) {
#ifdef __CUDACC_RTC__
    asm("" : "+r"(bits));
#endif
    return bits;
}

/* A position along the three axes. */
struct stf_cell_ {
    int x, y, z;
};

/* A load, a run or a store happens where its gate is open: at the cells of a slot's box that lie
 * within a margin of those that the item owns, in the slice that lags so far behind the stream. */
template <int number_, int slot_, class Margin_, int lag_> struct stf_gate_ {
    typedef Margin_ Margin;
    static constexpr int word = number_ / 32, lane = number_ % 32, slot = slot_, lag = lag_;
    static constexpr unsigned bit = 1U << lane;
};

struct stf_no_gate_ {};

/* One thread's part of one item, at one time of the stream. So many warps share the item, one above
 * the other. A loop's index `along_x` runs along the lanes, and so on; an axis that the loops lack
 * has 4. Unless it `streams`, an item has one slice.
 *
 * Testing a gate's bounds for every slice would cost more than a light body. So in a stream,
 * gates are the bits of words, and one lane keeps the times at which each opens and closes. */
template <int cells_, int rows_, int warps_, class Margin, int along_x, int along_y, int along_z,
          bool streams, int gates>
struct stf_strip_ {
    enum { ITEMS, SLICES, STRIPS, GROUPS = STRIPS + 3, SLOTS = GROUPS + 3 };
    static constexpr int cells = cells_, rows = rows_, warps = warps_;
    static constexpr int width = 32 * cells - Margin::x1 + Margin::x0;
    static constexpr int height = warps * rows - Margin::y1 + Margin::y0;
    static constexpr int rank = 1 + (along_y < 4) + (along_z < 4);

    const int *words;
    unsigned warp;
    int x, y;         /* its first cell */
    int own_x, own_y; /* the same, from the first that the item owns */
    int first, end;
    int time;

    struct Gates {
        unsigned of_cell[cells], of_row[rows];
        unsigned holds_warp; /* the box has all of the warp's cells */
        int opens;
        unsigned lasts;

        unsigned open; /* at this time */
        unsigned now[rows][cells];
    } gate_words[(gates + 31) / 32] = {};

    /* The shuffle shows ptxas that a warp's threads agree. Otherwise it guards every later one. */
    static __forceinline__ unsigned this_warp() { return __shfl_sync(~0U, threadIdx.x / 32, 0); }

    template <int block_warps> static __forceinline__ unsigned first_item() {
        return warps > 1 ? blockIdx.x : blockIdx.x * block_warps + this_warp();
    }

    __forceinline__ stf_strip_(const int *frame, unsigned item) : words(frame) {
        const unsigned rest = rank > 1 ? stf_divide_(item, words + STRIPS) : 0;
        const unsigned chunk = along_y == 4  ? rest
                               : along_z < 4 ? stf_divide_(rest, words + GROUPS)
                                             : 0;
        warp = warps > 1 ? this_warp() : 0;
        own_x = (int)(threadIdx.x % 32) * cells + Margin::x0;
        own_y = (int)warp * rows + Margin::y0;
        x = words[SLOTS] + (int)(item - rest * words[STRIPS]) * width + own_x;
        y = along_y < 4 ? words[SLOTS + 2] + (int)(rest - chunk * words[GROUPS]) * height + own_y
                        : 0;
        first = along_z < 4 ? words[SLOTS + 4] + (int)chunk * words[SLICES] : 0;
        end =
            streams ? ::min(first + words[SLICES], words[SLOTS + 4] + words[SLOTS + 5]) : first + 1;
    }

    /* Whether the slot's box holds this position along an axis. */
    __forceinline__ bool holds(int slot, int axis, int position) const {
        const int *side = words + SLOTS + 6 * slot + 2 * axis;
        return (axis == 1 && along_y == 4) || (axis == 2 && along_z == 4) ||
               (unsigned)position - side[0] < (unsigned)side[1];
    }

    template <class Gate> __forceinline__ bool has_cell(int v) const {
        typedef typename Gate::Margin Within;
        constexpr int wanted = width + Within::x1 - Within::x0;
        return (wanted == 32 * cells || (unsigned)(own_x + v - Within::x0) < wanted) &
               holds(Gate::slot, 0, x + v);
    }

    template <class Gate> __forceinline__ bool has_row(int row) const {
        typedef typename Gate::Margin Within;
        constexpr int wanted = height + Within::y1 - Within::y0;
        return (wanted == warps * rows || (unsigned)(own_y + row - Within::y0) < wanted) &
               holds(Gate::slot, 1, y + row);
    }

    /* An exception is a gate that another is open unless. */
    template <class Gate> __forceinline__ void set_gate(bool is_used, bool is_exception) {
        Gates &word = gate_words[Gate::word];
        const int left = x - (int)(threadIdx.x % 32) * cells;
        if (is_exception & holds(Gate::slot, 0, left) &
            holds(Gate::slot, 0, left + 32 * cells - 1) & holds(Gate::slot, 1, y) &
            holds(Gate::slot, 1, y + rows - 1))
            word.holds_warp |= Gate::bit;
        if constexpr (!streams) {
            word.open |= is_used & holds(Gate::slot, 2, first - Gate::lag) ? Gate::bit : 0;
            return;
        }
#pragma unroll
        for (int v = 0; v < cells; v++)
            word.of_cell[v] |= has_cell<Gate>(v) & (rows > 1 || has_row<Gate>(0)) ? Gate::bit : 0;
#pragma unroll
        for (int row = 0; row < rows; row++)
            word.of_row[row] |= has_row<Gate>(row) ? Gate::bit : 0;
        const int *box = words + SLOTS + 6 * Gate::slot;
        const int opens = ::max(first + Gate::Margin::z0, box[4]);
        if (is_used & (threadIdx.x % 32 == Gate::lane)) {
            word.opens = opens + Gate::lag;
            word.lasts = ::max(::min(end + Gate::Margin::z1, box[4] + box[5]) - opens, 0);
        }
    }

    /* Otherwise the compiler works the words out again wherever they are used. */
    __forceinline__ void seal_gates() {
#pragma unroll
        for (int w = 0; streams && w < (gates + 31) / 32; w++) {
            Gates &word = gate_words[w];
#pragma unroll
            for (unsigned &bits : word.of_cell)
                bits = __shfl_sync(~0U, bits, threadIdx.x % 32);
#pragma unroll
            for (unsigned &bits : word.of_row)
                bits = rows > 1 ? __shfl_sync(~0U, bits, 0) : ~0U;
            word.holds_warp = __shfl_sync(~0U, word.holds_warp, 0);
        }
    }

    __forceinline__ void go_to(int now) {
        time = now;
#pragma unroll
        for (int w = 0; streams && w < (gates + 31) / 32; w++) {
            Gates &word = gate_words[w];
            word.open = __ballot_sync(~0U, (unsigned)now - word.opens < word.lasts);
#pragma unroll
            for (int row = 0; row < rows; row++)
#pragma unroll
                for (int v = 0; v < cells; v++)
                    word.now[row][v] = stf_opaque_(word.open & word.of_row[row] & word.of_cell[v]);
        }
    }

    template <class Gate> __forceinline__ bool is_open(int row, int v) const {
        if constexpr (stf_is_same_<Gate, stf_no_gate_>)
            return false;
        else if constexpr (streams)
            return gate_words[Gate::word].now[row][v] & Gate::bit;
        else
            return ((gate_words[Gate::word].open & Gate::bit) != 0) & has_cell<Gate>(v) &
                   has_row<Gate>(row);
    }

    /* Calls visit(row, v, cell) wherever one gate is open and another is not. Most warps lie wholly
     * within the other's box. */
    template <class Gate, class Unless, class Visit> __forceinline__ void each(Visit visit) const {
        if constexpr (!stf_is_same_<Unless, stf_no_gate_>)
            if (rows * cells > 2 &&
                (gate_words[Unless::word].open & gate_words[Unless::word].holds_warp & Unless::bit))
                return;
#pragma unroll
        for (int row = 0; row < rows; row++)
#pragma unroll
            for (int v = 0; v < cells; v++)
                if (is_open<Gate>(row, v) & !is_open<Unless>(row, v))
                    visit(row, v, stf_cell_{x + v, y + row, time - Gate::lag});
    }

    /* A loop's indices at a cell, or anything else by axis as by index. */
    static __forceinline__ stf_point_<int> point(stf_cell_ cell, int component) {
        stf_point_<int> at = {};
        at.index[along_x] = cell.x;
        if constexpr (along_y < 4)
            at.index[along_y] = cell.y;
        if constexpr (along_z < 4)
            at.index[along_z] = cell.z;
        at.index[rank] = component;
        return at;
    }

    /* Tells the compiler the extent of the further index, if there is one. */
    static __forceinline__ stf_bounded_<int> with_components(stf_bounded_<int> indexing,
                                                             int further) {
        indexing.extent[rank] = further != 0 ? further : indexing.extent[rank];
        indexing.stride[rank].width = further != 0 ? further - 1 : 0;
        return indexing;
    }

    /* It wraps around, as the cell need not exist. */
    static __forceinline__ int offset(const stf_compact_indexing_ &indexing, stf_cell_ cell,
                                      int component) {
        const stf_point_<int> at = point(cell, component);
        unsigned sum = indexing.offset;
#pragma unroll
        for (int d = 0; d <= rank; d++)
            sum += (unsigned)at.index[d] * indexing.stride[d].value;
        return (int)sum;
    }

    /* Asks the L2 cache for a slice that the gate will reach so much later. */
    template <class Gate, class Unless, int components, class Raw>
    __forceinline__ void prefetch(const Raw *data, const stf_compact_indexing_ &indexing,
                                  int later) const {
        if (time + later - Gate::lag < end + Gate::Margin::z1)
            each<Gate, Unless>([&](int, int v, stf_cell_ cell) {
                cell.z += later;
#pragma unroll
                for (int c = 0; c < components; c++)
                    if (v * sizeof(Raw) % 32 == 0 || !stf_is_same_<Unless, stf_no_gate_>)
                        stf_prefetch_(data + offset(indexing, cell, c));
            });
    }
};

/* The element of the lane so far above this one. */
template <class Raw> __forceinline__ Raw stf_from_lane_(const Raw own, int distance) {
    if (distance == 0)
        return own;
    unsigned words[(sizeof(Raw) + 3) / 4] = {};
    ::memcpy(words, &own, sizeof own);
#pragma unroll
    for (unsigned w = 0; w < sizeof words / 4; w++)
        words[w] = distance > 0 ? __shfl_down_sync(~0U, words[w], distance)
                                : __shfl_up_sync(~0U, words[w], -distance);
    Raw other;
    ::memcpy(&other, words, sizeof other);
    return other;
}

/* A version of a buffer: its latest slices, the newest first. */
template <class Strip, class Raw_, int components, int lag_, int oldest> struct stf_window_ {
    typedef Raw_ Raw;
    static constexpr int lag = lag_;

    struct Slice {
        Raw at[Strip::rows][Strip::cells][components];
    } slices[oldest - lag + 1];

    template <class Gate, class Unless>
    __forceinline__ void load(const Strip &strip, const Raw *data,
                              const stf_compact_indexing_ &indexing) {
        Slice loaded = {};
        strip.template each<Gate, Unless>([&](int row, int v, stf_cell_ cell) {
#pragma unroll
            for (int c = 0; c < components; c++)
                loaded.at[row][v][c] = data[Strip::offset(indexing, cell, c)];
        });
        slices[0] = loaded;
    }

    template <class Gate, class Unless>
    __forceinline__ void store(const Strip &strip, Raw *data,
                               const stf_compact_indexing_ &indexing) const {
        strip.template each<Gate, Unless>([&](int row, int v, stf_cell_ cell) {
#pragma unroll
            for (int c = 0; c < components; c++)
                data[Strip::offset(indexing, cell, c)] = slices[0].at[row][v][c];
        });
    }

    __forceinline__ void age() {
#pragma unroll
        for (int slice = oldest - lag; slice > 0; slice--)
            slices[slice] = slices[slice - 1];
    }
};

/* What one run's bodies see of a buffer: the thread's cells and all that they reach, as an array of
 * their own type. They write to it too. */
template <class Strip, class T, int components, int lag, class Reach> struct stf_patch_ {
    static_assert(stf_is_bytes_<T> && stf_is_same_<const T, const stf_plain_<T>>,
                  "copying its bytes must copy it, and it must not be an array");
    static constexpr int slices = 1 + Reach::z1 - Reach::z0;
    static constexpr int rows = Strip::rows + Reach::y1 - Reach::y0;
    static constexpr int cells = Strip::cells + Reach::x1 - Reach::x0;

    /* A warp's first and last rows, which the warps beside it reach. */
    static constexpr int firsts = Reach::y1 > 0 ? Reach::y1 : 0,
                         lasts = Reach::y0 < 0 ? -Reach::y0 : 0;
    static constexpr int shared_rows = firsts + lasts < Strip::rows ? firsts + lasts : Strip::rows;

    stf_plain_<T> at[slices * rows * cells * components];

    static __forceinline__ int offset(int z, int row, int v) {
        return (((z - Reach::z0) * rows + row - Reach::y0) * cells + v - Reach::x0) * components;
    }

    /* Past either end it wraps around, to rows that no wanted cell reaches. */
    static __forceinline__ unsigned shared_offset(const Strip &strip, int z, int row, int v,
                                                  int c) {
        const int own = (row % Strip::rows + Strip::rows) % Strip::rows;
        const unsigned warp = (strip.warp + (row - own) / Strip::rows) % Strip::warps;
        const int kept = own < firsts ? own : own - (Strip::rows - shared_rows);
        const int line =
            (((z - Reach::z0) * shared_rows + kept) * Strip::cells + v) * components + c;
        return (line * Strip::warps + warp) * 32 + threadIdx.x % 32;
    }

    /* A barrier comes between this and fill. */
    template <class Window>
    static __forceinline__ void share(const Strip &strip, const Window &window, void *shared) {
#pragma unroll
        for (int z = Reach::z0; z <= Reach::z1; z++)
#pragma unroll
            for (int row = 0; row < Strip::rows; row++)
#pragma unroll
                for (int n = 0; n < Strip::cells * components; n++)
                    if (row < firsts || row >= Strip::rows - lasts)
                        ((typename Window::Raw *)
                             shared)[shared_offset(strip, z, row, n / components, n % components)] =
                            window.slices[lag - z - Window::lag]
                                .at[row][n / components][n % components];
    }

    template <class Window>
    __forceinline__ void fill(const Strip &strip, const Window &window, const void *shared) {
#pragma unroll
        for (int z = Reach::z0; z <= Reach::z1; z++)
#pragma unroll
            for (int row = Reach::y0; row < Reach::y0 + rows; row++)
#pragma unroll
                for (int v = Reach::x0; v < Reach::x0 + cells; v++)
#pragma unroll
                    for (int c = 0; c < components; c++) {
                        const int cell = v & (Strip::cells - 1);
                        const auto own = row >= 0 && row < Strip::rows
                                             ? window.slices[lag - z - Window::lag].at[row][cell][c]
                                             : ((const typename Window::Raw *)
                                                    shared)[shared_offset(strip, z, row, cell, c)];
                        stf_copy_(at[offset(z, row, v) + c],
                                  stf_from_lane_(own, (v - cell) / Strip::cells));
                    }
    }

    template <class Window> __forceinline__ void keep(Window &window) const {
#pragma unroll
        for (int row = 0; row < Strip::rows; row++)
#pragma unroll
            for (int v = 0; v < Strip::cells; v++)
#pragma unroll
                for (int c = 0; c < components; c++)
                    stf_copy_(window.slices[0].at[row][v][c], at[offset(0, row, v) + c]);
    }

    /* Points a parameter's indexing, which stf_around_ has bounded, into this array. `low` is the
     * parameter's lowest offsets. */
    __forceinline__ stf_bounded_<int> view(stf_bounded_<int> indexing, int row, int v,
                                           stf_cell_ low, int component, int further) const {
        const stf_point_<int> strides =
            Strip::point({components, cells * components, rows * cells * components}, 1);
        indexing.offset = offset(low.z, row + low.y, v + low.x) + component;
#pragma unroll
        for (int d = 0; d < 4; d++)
            indexing.stride[d].value = strides.index[d];
        return Strip::with_components(indexing, further);
    }
};

/* How a repeat's iterations are shared out among passes. Hidden data are back after an even number,
 * for which the last pass may have to run nothing. */
template <int depth, bool hides> struct stf_passes_ {
    int64_t left;   /* iterations, with this pass's */
    int64_t passes; /* likewise */

    __forceinline__ explicit stf_passes_(int64_t limit) : left(limit) {
        passes = limit / depth + (limit % depth != 0);
        passes += hides ? passes & 1 : 0;
    }

    /* The last two share what remains. */
    __forceinline__ int steps() const {
        return passes > 2 ? depth : (int)(passes == 2 ? (left + 1) / 2 : left);
    }
};

} // namespace stf_

#endif
