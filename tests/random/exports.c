/* Epochs that end in a graph of the caller's. */
#include "player.h"

static bool cannot_be_exported(const struct statement *s) {
    const struct mix_layout *layout = &s->operands[0].part.layout;
    if ((s->kind == &upload_kind && layout_bytes(layout) > SHORT_UPLOAD_BYTES) ||
        (s->kind == &fill_kind && layout->element_size > SHORT_UPLOAD_BYTES))
        return true;
    if (s->kind == &begin_kind)
        return s->region.kind != STF_BLOCK_REPEAT && s->operands[CONDITION].mode == 0;
    return s->placed || s->kind == &host_kind || s->kind == &background_kind ||
           (s->kind == &stream_kind && s->work.capture == STF_CAPTURE_NEVER) ||
           (s->kind == &loop_kind && s->loop.on_host);
}

/* Of those that leave the epoch pending. */
static stf_status expected_refusal(const struct player *player) {
    if (stf_context_backend(player->f->ctx) != STF_GRAPH_BACKEND || player->is_eager ||
        player->is_automatic)
        return STF_ERROR_INVALID_ARGUMENT;
    for (unsigned i = 0; player->failure == STF_OK && i < player->pending.count; i++)
        if (cannot_be_exported(&player->pending.statements[i]))
            return STF_ERROR_NOT_CAPTURABLE;
    return STF_OK;
}

/* With a NULL stream, to a new graph. */
static stf_status export_to(stf_context *ctx, cudaStream_t stream, cudaGraph_t *graph,
                            stf_export *exported) {
    if (!stream)
        return stf_submit_to_graph(ctx, graph, exported);
    assert_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    const stf_status status = stf_submit_to_capture(ctx, stream, exported);
    const cudaError_t ended = cudaStreamEndCapture(stream, graph);
    if (status == STF_OK)
        assert_cuda(ended);
    else if (ended == cudaSuccess)
        assert_cuda(cudaGraphDestroy(*graph));
    return status;
}

static void launch(struct player *player, cudaGraph_t graph, cudaStream_t stream, unsigned times) {
    const struct statement *first = player->pending.statements;
    cudaGraphExec_t instance = NULL;
    assert_cuda(cudaGraphInstantiate(&instance, graph, 0));
    for (unsigned i = 0; i < times; i++) {
        assert_cuda(cudaGraphLaunch(instance, stream));
        reference_run((struct statements){first, first + player->pending.count}, &player->history);
    }
    assert_cuda(cudaGraphExecDestroy(instance));
    assert_cuda(cudaGraphDestroy(graph));
    for (unsigned slot = 0; times == 0 && slot < MAX_SLOTS; slot++)
        if (player->slots[slot])
            player->slots[slot]->has_junk |= player->slots[slot]->used;
}

void player_export(struct player *player) {
    stf_context *ctx = player->f->ctx;
    struct dice *dice = player->dice;
    /* Other programs rely on what an epoch writes. */
    const unsigned times = dice_between(dice, !player->program->profile->careless, 2);
    cudaStream_t captured = player->streams[dice_below(dice, 2)];
    cudaStream_t stream = player->streams[dice_below(dice, OUTSIDE_STREAMS)];
    const stf_status refusal = expected_refusal(player);
    cudaGraph_t graph = NULL;
    stf_export exported;
    player_trace(player, "export, and launch %u times\n", times);
    const stf_status status = export_to(ctx, captured, &graph, &exported);
    if (refusal != STF_OK || (player->draws_places && status == STF_ERROR_NOT_CAPTURABLE)) {
        assert_status(ctx, status, refusal != STF_OK ? refusal : status);
        player_submit(player);
        return;
    }
    assert_status(ctx, status, player->failure);
    if (status == STF_OK) {
        launch(player, graph, stream, times);
        player->tally[TALLY_EXPORTS] += player->pending.count != 0;
    }
    assert_ok(ctx, stf_export_release(ctx, exported, stream));
    player_clear_epoch(player);
}
