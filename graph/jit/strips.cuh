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

typedef stf_offsets_<0, 0, 0, 0, 0, 0> stf_owned_;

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

/* One thread's part of one item, at one time of the stream. A loop's index `along_x` runs along the
 * lanes, and so on; an axis that the loops lack has 4.
 *
 * Each load, run and store has a gate, which is open for the cells of a box within some margin.
 * Testing bounds for each would cost more than a light body. So gates are bits of a word: a thread
 * has one word for each cell and for each row, and lane g knows when gate g opens and closes. */
template <int cells_, int rows_, class Margin, int along_x, int along_y, int along_z, int gates>
struct stf_strip_ {
    enum { STRIPS, GROUPS, ITEMS, SLICES, SLOTS };
    static constexpr int cells = cells_, rows = rows_, width = 32 * cells - Margin::x1 + Margin::x0;
    static constexpr int all_rows = rows + Margin::y1 - Margin::y0;
    static constexpr int rank = 1 + (along_y < 4) + (along_z < 4);

    const int *words;
    int x, y;     /* its first cell, in the first row that the warp owns */
    int position; /* of that cell, from the first that the warp owns */
    int first, end;
    int time;

    struct Gates {
        unsigned of_cell[cells], of_row[all_rows];
        unsigned now[all_rows][cells];
        int opens;
        unsigned lasts;
    } gate_words[(gates + 31) / 32] = {};

    /* A block's warps share their margins in the L1 cache, and those along rows are the widest. */
    __forceinline__ stf_strip_(const int *frame, unsigned item) : words(frame) {
        constexpr bool rows_first = Margin::y0 != Margin::y1;
        const unsigned inner = words[rows_first ? GROUPS : STRIPS];
        const unsigned outer = along_y < 4 ? words[rows_first ? STRIPS : GROUPS] : 1;
        const unsigned rest = along_z < 4 ? item / inner : 0;
        const unsigned a = item - rest * inner, b = rest % outer;
        position = (int)(threadIdx.x % 32) * cells + Margin::x0;
        x = words[SLOTS] + (int)(rows_first ? b : a) * width + position;
        y = words[SLOTS + 2] + (int)(rows_first ? a : b) * rows;
        first = along_z < 4 ? words[SLOTS + 4] + (int)(rest / outer) * words[SLICES] : 0;
        end = along_z < 4 ? ::min(first + words[SLICES], words[SLOTS + 4] + words[SLOTS + 5]) : 1;
    }

    /* For the slices that lag so far. */
    template <int gate, int slot, class Within, int lag> __forceinline__ void set_gate(bool is_used) {
        Gates &word = gate_words[gate / 32];
        const int *box = words + SLOTS + 6 * slot;
#pragma unroll
        for (int v = 0; v < cells; v++) {
            const bool is_within =
                (unsigned)(position + v - Within::x0) < (unsigned)(width + Within::x1 - Within::x0);
            word.of_cell[v] |= is_within & ((unsigned)(x + v) - box[0] < (unsigned)box[1]) ? 1U << gate % 32 : 0;
        }
#pragma unroll
        for (int row = Within::y0; row < rows + Within::y1; row++)
            word.of_row[row - Margin::y0] |= (unsigned)(y + row) - box[2] < (unsigned)box[3] ? 1U << gate % 32 : 0;
        const int opens = ::max(first + Within::z0, box[4]);
        const int closes = ::min(end + Within::z1, box[4] + box[5]);
        if (is_used & (threadIdx.x % 32 == gate % 32)) {
            word.opens = opens + lag;
            word.lasts = ::max(closes - opens, 0);
        }
    }

    /* Otherwise the compiler works the words out again wherever they are used. */
    __forceinline__ void seal_gates() {
#pragma unroll
        for (Gates &word : gate_words) {
#pragma unroll
            for (unsigned &bits : word.of_cell)
                bits = __shfl_sync(~0U, bits, threadIdx.x % 32);
#pragma unroll
            for (unsigned &bits : word.of_row)
                bits = along_y < 4 ? __shfl_sync(~0U, bits, 0) : ~0U;
        }
    }

    __forceinline__ void go_to(int now) {
        time = now;
#pragma unroll
        for (Gates &word : gate_words) {
            const unsigned open = __ballot_sync(~0U, (unsigned)now - word.opens < word.lasts);
#pragma unroll
            for (int row = 0; row < all_rows; row++)
#pragma unroll
                for (int v = 0; v < cells; v++)
                    word.now[row][v] = stf_opaque_(open & word.of_row[row] & word.of_cell[v]);
        }
    }

    template <int gate> __forceinline__ bool is_open(int row, int v) const {
        return (gate_words[gate / 32].now[row - Margin::y0][v] & 1U << gate % 32) != 0;
    }

    /* Calls visit(row, v, cell) for the thread's cells within the margin, at which one gate is open
     * and another is not. That is -1 if there is none. */
    template <class Within, int lag, int gate, int unless, class Visit>
    __forceinline__ void each(Visit visit) const {
#pragma unroll
        for (int row = Within::y0; row < rows + Within::y1; row++) {
#pragma unroll
            for (int v = 0; v < cells; v++) {
                bool passes = is_open<gate>(row, v);
                if constexpr (unless >= 0)
                    passes &= !is_open<unless>(row, v);
                if (passes)
                    visit(row, v, stf_cell_{x + v, y + row, time - lag});
            }
        }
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
};

/* The shuffle shows ptxas that a warp's threads agree. Otherwise it guards every later one. */
inline unsigned stf_first_item_() {
    return blockIdx.x * (blockDim.x / 32) + __shfl_sync(~0U, threadIdx.x / 32, 0);
}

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
template <class Strip, class Raw, int components, class Margin_, int lag_, int oldest>
struct stf_window_ {
    typedef Margin_ Margin;
    static constexpr int lag = lag_;

    struct Slice {
        Raw at[Strip::rows + Margin::y1 - Margin::y0][Strip::cells][components];
    } slices[oldest - lag + 1];

    template <int gate, int unless>
    __forceinline__ void load(const Strip &strip, const Raw *from, const stf_compact_indexing_ &indexing) {
        Slice loaded = {};
        strip.template each<Margin, lag, gate, unless>([&](int row, int v, stf_cell_ cell) {
#pragma unroll
            for (int c = 0; c < components; c++)
                loaded.at[row - Margin::y0][v][c] = from[stf_offset_(indexing, Strip::point(cell, c))];
        });
        slices[0] = loaded;
    }

    template <int gate, int unless>
    __forceinline__ void store(const Strip &strip, Raw *to, const stf_compact_indexing_ &indexing) const {
        strip.template each<stf_owned_, lag, gate, unless>([&](int row, int v, stf_cell_ cell) {
#pragma unroll
            for (int c = 0; c < components; c++)
                to[stf_offset_(indexing, Strip::point(cell, c))] = slices[0].at[row - Margin::y0][v][c];
        });
    }

    __forceinline__ void age() {
#pragma unroll
        for (int slice = oldest - lag; slice > 0; slice--)
            slices[slice] = slices[slice - 1];
    }
};

/* What one run's bodies see of a buffer: the thread's cells within the run's margin, and all that
 * they reach, as an array of their own type. They write to it too. */
template <class Strip, class T, int components, class Margin, int lag, class Reach>
struct stf_patch_ {
    static_assert(stf_is_bytes_<T> && stf_is_same_<const T, const stf_plain_<T>>,
                  "copying its bytes must copy it, and it must not be an array");
    static constexpr int slices = 1 + Reach::z1 - Reach::z0;
    static constexpr int first_row = Margin::y0 + Reach::y0;
    static constexpr int rows = Strip::rows + Margin::y1 + Reach::y1 - first_row;
    static constexpr int cells = Strip::cells + Reach::x1 - Reach::x0;

    stf_plain_<T> at[slices * rows * cells * components];

    static __forceinline__ int offset(int z, int row, int v) {
        return (((z - Reach::z0) * rows + row - first_row) * cells + v - Reach::x0) * components;
    }

    template <class Window> __forceinline__ void fill(const Window &window) {
#pragma unroll
        for (int z = Reach::z0; z <= Reach::z1; z++)
#pragma unroll
            for (int row = first_row; row < first_row + rows; row++)
#pragma unroll
                for (int v = Reach::x0; v < Reach::x0 + cells; v++)
#pragma unroll
                    for (int c = 0; c < components; c++) {
                        const int cell = v & (Strip::cells - 1);
                        stf_copy_(
                            at[offset(z, row, v) + c],
                            stf_from_lane_(
                                window.slices[lag - z - Window::lag].at[row - Window::Margin::y0][cell][c],
                                (v - cell) / Strip::cells));
                    }
    }

    template <class Window> __forceinline__ void keep(Window &window) const {
#pragma unroll
        for (int row = Margin::y0; row < Strip::rows + Margin::y1; row++)
#pragma unroll
            for (int v = 0; v < Strip::cells; v++)
#pragma unroll
                for (int c = 0; c < components; c++)
                    stf_copy_(window.slices[0].at[row - Margin::y0][v][c], at[offset(0, row, v) + c]);
    }

    /* Points a parameter's indexing, which stf_around_ has bounded, into this array. `low` is the
     * parameter's lowest offsets. */
    __forceinline__ stf_bounded_<int> view(stf_bounded_<int> indexing, int row, int v,
                                           stf_cell_ low, int component, bool has_further) const {
        const stf_point_<int> strides =
            Strip::point({components, cells * components, rows * cells * components}, 1);
        indexing.offset = offset(low.z, row + low.y, v + low.x) + component;
#pragma unroll
        for (int d = 0; d < 4; d++)
            indexing.stride[d].value = strides.index[d];
        if (has_further)
            indexing.extent[Strip::rank] = components;
        indexing.stride[Strip::rank].width = has_further ? components - 1 : 0;
        return indexing;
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
