#include "core/collect/line_pipeline.h"

#include "core/base/unknown.h"

static void take_line(void *context, const struct split_line *split)
{
    struct line_pipeline *pipeline = context;
    secrets_mask(pipeline->profiles, &pipeline->secrets, split->text);
    struct log_line line = pipeline->stamp;
    line.text = strbuf_text(split->text);
    line.length = split->text->length;
    line.redraw = split->redraw;
    if (!is_known(line.position))
        line.position = split->offset;
    pipeline->deliver(pipeline->context, &line);
}

void line_pipeline_init(struct line_pipeline *pipeline, const struct profiles *profiles,
                        log_line_fn *deliver, void *context)
{
    *pipeline = (struct line_pipeline){
        .splitter = {.take = take_line, .context = pipeline},
        .stamp = {.written_ms = UNKNOWN, .wall_ms = UNKNOWN, .position = UNKNOWN},
        .profiles = profiles,
        .secrets.follows_gap = true,
        .deliver = deliver,
        .context = context,
    };
}

void line_pipeline_put(struct line_pipeline *pipeline, const char *bytes, size_t length)
{
    line_splitter_feed(&pipeline->splitter, bytes, length);
    line_splitter_feed(&pipeline->splitter, "\n", 1);
}

void line_pipeline_skip(struct line_pipeline *pipeline)
{
    pipeline->secrets = (struct secrets_state){.follows_gap = true};
}
