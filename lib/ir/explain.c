/* How one key differs from another, in words. */
#include "lib/ir/encoding.h"

#include "lib/base/error.h"
#include "lib/base/size.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

size_t stfi_key_common_words(struct stfi_key a, struct stfi_key b) {
    size_t count = 0;
    while (count < a.word_count && count < b.word_count && a.words[count] == b.words[count])
        count++;
    return count;
}

/* Returns true, so that the comparisons below can end with it. */
STFI_PRINTF(2) static bool say(struct stfi_difference *difference, const char *format, ...) {
    va_list args;
    va_start(args, format);
    (void)vsnprintf(difference->text, sizeof difference->text, format, args);
    va_end(args);
    return true;
}

static const char *kind_text(enum stfi_kind kind) {
    static const char *const texts[] = {
        [STFI_KERNEL] = "a kernel",
        [STFI_HOST_CALL] = "a host task",
        [STFI_STREAM_CAPTURED] = "a stream task",
        [STFI_STREAM_PURE] = "a pure stream task",
        [STFI_STREAM_UNCAPTURED] = "an uncaptured stream task",
        [STFI_COPY_CONTIGUOUS] = "a contiguous copy",
        [STFI_COPY_STRIDED] = "a strided or managed copy",
        [STFI_FILL_MEMSET] = "a fill by memset",
        [STFI_FILL_KERNEL] = "a fill by kernel",
        [STFI_UPLOAD] = "an upload",
        [STFI_REGION_REPEAT] = "a repeat",
        [STFI_REGION_WHILE] = "a while",
        [STFI_REGION_IF] = "an if",
        [STFI_REGION_ELSE] = "an else",
        [STFI_REGION_END] = "a region's end",
    };
    return texts[kind];
}

static bool arg_differs(struct stfi_difference *out, uint32_t position, uint32_t before,
                        uint32_t now) {
    static const char *const modes[] = {"a value", "read", "written", "read and written"};
    if (stfi_arg_mode(before) != stfi_arg_mode(now))
        return say(out, "argument %u is now %s", position, modes[stfi_arg_mode(now)]);
    if (before == now)
        return false;
    if (stfi_arg_mode(now) == 0)
        return say(out, "argument %u now has %u bytes, not %u", position, stfi_arg_number(now),
                   stfi_arg_number(before));
    return say(out,
               "argument %u now names other data: number %u in order of first use, not number %u",
               position, stfi_arg_number(now) + 1, stfi_arg_number(before) + 1);
}

static bool loop_differs(struct stfi_difference *out, struct stfi_loop_traits before,
                         struct stfi_loop_traits now) {
    if (!before.description != !now.description)
        return say(out, "is %s a loop", now.description ? "now" : "no longer");
    if (before.description != now.description)
        return say(out, "is now another loop");
    if (before.one_point != now.one_point)
        return say(out, "its box %s has one point", now.one_point ? "now" : "no longer");
    if (!before.box != !now.box)
        return say(out, "its box is %s empty", now.box ? "no longer" : "now");
    if (before.box != now.box)
        return say(out, "its box now equals those of other loops than before");
    if (before.scalars_only != now.scalars_only)
        return say(out, "its data are %s all scalars", now.scalars_only ? "now" : "no longer");
    if (before.size != now.size)
        return say(out, "its box is now in a %s class of sizes",
                   now.size > before.size ? "larger" : "smaller");
    if ((before.width == STFI_WIDE) != (now.width == STFI_WIDE))
        return say(out, "it %s needs 64-bit indices", now.width == STFI_WIDE ? "now" : "no longer");
    if (before.width != now.width && before.size == now.size)
        return say(out, "its indices and divisors %s all lie from 0 up to 2^28",
                   now.width == STFI_SMALL_INDICES ? "now" : "no longer");
    if (before.data_alias != now.data_alias || before.elements_alias != now.elements_alias)
        return say(out, "other arguments are now the same data");
    if (before.long_index != now.long_index)
        return say(out, "another side of its box is now the first that is long");
    if (before.spaces_batches != now.spaces_batches)
        return say(out, "the rows of its box are %s short",
                   now.spaces_batches ? "now" : "no longer");
    if (now.description && now.description->scans != 0 && before.length_class != now.length_class)
        return say(out, "the length of its scan has passed a power of two");
    if (now.description && now.description->bins != 0 && before.bins_classes != now.bins_classes)
        return say(out, "the number of its bins has passed a power of two");
    if (before.small_inputs != now.small_inputs)
        return say(out, "other inputs now have up to %d bytes", STFI_SMALL_INPUT_BYTES);
    if (before.rows_box != now.rows_box)
        return say(out, "the box of its rows now equals those of other loops than before");
    if (before.length_class != now.length_class || before.rows_class != now.rows_class)
        return say(out, "the length or the number of its rows has passed a power of two");
    if (before.span_class != now.span_class)
        return say(out, "its data are now in a %s class of sizes",
                   now.span_class > before.span_class ? "larger" : "smaller");
    if (before.geometry != now.geometry || before.components != now.components ||
        before.long_sides != now.long_sides)
        return say(out, "its box now lies otherwise in its data, or has other short sides");
    if (memcmp(&before, &now, sizeof now) != 0)
        return say(out, "the strides or origins of its data now follow another pattern");
    return false;
}

static bool task_differs(struct stfi_difference *out, const struct stfi_encoded_task *before,
                         const struct stfi_encoded_task *now) {
    if (before->kind != now->kind)
        return say(out, "is now %s, not %s", kind_text(now->kind), kind_text(before->kind));
    if (before->empty != now->empty)
        return say(out, "is %s empty", now->empty ? "now" : "no longer");
    if (before->placed != now->placed)
        return say(out, "is %s on a stream of the caller's", now->placed ? "now" : "no longer");
    if (loop_differs(out, stfi_task_traits(before), stfi_task_traits(now)))
        return true;
    if (before->attributes.awaits != now->attributes.awaits)
        return say(out, "%s awaits its predecessor", now->attributes.awaits ? "now" : "no longer");
    if (memcmp(before->attributes.cluster, now->attributes.cluster, 3) != 0)
        return say(out, "its cluster shape has changed");
    if (before->attributes.cooperative != now->attributes.cooperative)
        return say(out, "is %s cooperative", now->attributes.cooperative ? "now" : "no longer");
    if (before->attributes.priority != now->attributes.priority)
        return say(out, "its priority is now %d, not %d", now->attributes.priority,
                   before->attributes.priority);
    if (before->arg_count != now->arg_count)
        return say(out, "now has %u arguments, not %u", now->arg_count, before->arg_count);
    for (uint32_t i = 0; i < now->arg_count; i++)
        if (arg_differs(out, i + 1, before->args[i], now->args[i]))
            return true;
    return false;
}

static const char *memory_text(uint32_t state) {
    const bool gaps = state & STFI_STATE_GAPS;
    if (state & STFI_STATE_TILE)
        return gaps ? "a tile with gaps" : "a tile";
    if (state & STFI_STATE_TOKEN)
        return "a token";
    if (state & STFI_STATE_EMPTY)
        return "empty";
    if (stfi_state_size_class(state) != 0)
        return "a temporary";
    if (state & STFI_STATE_USERS_HOST)
        return gaps ? "wrapped pinned memory with gaps" : "wrapped pinned memory";
    if (state & STFI_STATE_USERS_DEVICE)
        return gaps ? "wrapped device memory with gaps" : "wrapped device memory";
    return state & STFI_STATE_UNIFIED ? "lasting data in one place" : "lasting data in the pool";
}

static bool state_differs(struct stfi_difference *out, uint32_t position, uint32_t before,
                          uint32_t now) {
    static const char *const places[] = {"nowhere", "on the host", "on the device",
                                         "on the host and the device"};
    if (before == now)
        return false;
    if (memory_text(before) != memory_text(now))
        return say(out, "argument %u is now %s, not %s", position, memory_text(now),
                   memory_text(before));
    if (stfi_state_size_class(before) > stfi_state_size_class(now) &&
        (before & STFI_STATE_VALID) == (now & STFI_STATE_VALID))
        return false;
    if (stfi_state_size_class(before) < stfi_state_size_class(now))
        return say(out, "argument %u, a temporary, now takes %zu bytes, not %zu", position,
                   stfi_size_class_bytes(stfi_state_size_class(now)),
                   stfi_size_class_bytes(stfi_state_size_class(before)));
    return say(out, "argument %u now enters the epoch valid %s, not %s", position,
               places[now & STFI_STATE_VALID], places[before & STFI_STATE_VALID]);
}

static bool datum_differs(struct stfi_difference *out, uint32_t position, uint32_t datum,
                          struct stfi_key before, struct stfi_key now) {
    const uint32_t state = stfi_key_states(now)[datum];
    if (state_differs(out, position, stfi_key_states(before)[datum], state))
        return true;
    if (!(state & STFI_STATE_TILE))
        return false;
    const uint32_t whole = stfi_key_whole(now, datum);
    if (stfi_key_parents(before)[datum] != stfi_key_parents(now)[datum] ||
        stfi_key_whole(before, datum) != whole)
        return say(out, "argument %u is now a tile of another split", position);
    return state_differs(out, position, stfi_key_states(before)[whole],
                         stfi_key_states(now)[whole]);
}

/* For keys with the same tasks: blames the first argument whose datum's state differs. */
static void explain_states(struct stfi_difference *out, struct stfi_key before,
                           struct stfi_key now) {
    out->task = 0;
    for (size_t start = 0; start < stfi_key_task_words(now); out->task++) {
        const struct stfi_encoded_task task = stfi_key_task(now, start);
        for (uint32_t i = 0; i < task.arg_count; i++) {
            const uint32_t datum = stfi_arg_number(task.args[i]);
            if (stfi_arg_mode(task.args[i]) != 0 && datum_differs(out, i + 1, datum, before, now))
                return;
        }
        start = task.end;
    }
    out->task = 0;
}

struct stfi_difference stfi_key_explain(struct stfi_key before, struct stfi_key now) {
    struct stfi_difference out = {0};
    size_t start = 0;
    for (; start < stfi_key_task_words(now); out.task++) {
        if (start == stfi_key_task_words(before)) {
            say(&out, "is new: the epoch used to end before it");
            return out;
        }
        const struct stfi_encoded_task old_task = stfi_key_task(before, start);
        const struct stfi_encoded_task new_task = stfi_key_task(now, start);
        if (task_differs(&out, &old_task, &new_task))
            return out;
        start = new_task.end;
    }
    if (start < stfi_key_task_words(before)) {
        out.task--;
        say(&out, "is now the last: the epoch used to have more tasks");
    } else if (stfi_key_is_multi_device(before) != stfi_key_is_multi_device(now)) {
        out.task = 0;
        say(&out, "its epoch %s places besides device 0",
            stfi_key_is_multi_device(now) ? "now names" : "no longer names");
    } else if (stfi_key_spills(before) != stfi_key_spills(now)) {
        out.task = 0;
        say(&out, "its epoch %s spills", stfi_key_spills(now) ? "now" : "no longer");
    } else {
        explain_states(&out, before, now);
        if (out.text[0] == '\0' && stfi_key_spills(now))
            say(&out, "its epoch now spills other bytes, or has other room for them");
    }
    return out;
}
