#include "core/collect/engine_sniffer.h"

#include "core/engines/run/log_parser.h"

static void feed_parser(void *context, struct log_line *line)
{
    log_parser_feed(context, line);
}

void engine_sniffer_begin(struct line_pipeline *pipeline, const struct profiles *profiles)
{
    line_pipeline_init(pipeline, profiles, feed_parser, log_parser_new(profiles, NULL, NULL));
}

bool engine_sniffer_end(struct line_pipeline *pipeline)
{
    struct log_parser *parser = pipeline->context;
    bool has_engine = log_parser_summary(parser)->engine != NULL;
    line_splitter_clear(&pipeline->splitter);
    log_parser_free(parser);
    return has_engine;
}
