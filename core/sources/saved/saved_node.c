#include "core/sources/saved/saved_node.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/engines/match/secrets.h"

/* Most of a long log is routine, and only the last of each stretch of that is read in full. */
enum { HELD_LINES = 128, HELD_LINE_BYTES = 4096 };

struct saved_node {
    const struct source_context *context;
    const struct service *service;
    struct service_id id;
    struct secrets_state secrets;
    struct held_line {
        struct strbuf text;
        struct log_line line;
    } held[HELD_LINES];
    size_t held_count;
};

static void send_event(const struct saved_node *node, struct event event)
{
    event.id = node->id;
    event_send(node->context->sink, &event);
}

static char *cleaned(const char *text)
{
    struct strbuf clean = {0};
    text_clean(&clean, text, strlen(text));
    return strbuf_take(&clean);
}

struct saved_node *saved_node_new(const struct source_context *context,
                                  const struct service_spec *spec)
{
    struct saved_node *node = mem_alloc(1, sizeof *node);
    struct service_spec declared = *spec;
    declared.name = cleaned(spec->name);
    node->context = context;
    node->id.host = context->next_host_id(context->sink.context);
    send_event(node, (struct event){EVENT_HOST, .host.name = declared.name});
    send_event(node, (struct event){EVENT_LINK, .link.state = LINK_UP});
    send_event(node, (struct event){EVENT_SERVICE, .service = &declared});
    node->service = fleet_service(context->model(context->sink.context), node->id);
    struct unit_state unit = node->service->run->unit;
    unit.activity = UNIT_UNOBSERVED;
    unit.run_id = "saved";
    unit.is_saved = true;
    send_event(node, (struct event){EVENT_UNIT, .unit = unit});
    free(declared.name);
    return node;
}

static void feed(struct saved_node *node, struct strbuf *text, struct log_line line)
{
    secrets_mask(node->context->profiles, &node->secrets, text);
    line.text = strbuf_text(text);
    line.length = text->length;
    send_event(node, (struct event){EVENT_LOG, .log = line});
}

static void feed_held(struct saved_node *node)
{
    size_t first = node->held_count > HELD_LINES ? node->held_count - HELD_LINES : 0;
    for (size_t i = first; i < node->held_count; i++)
        feed(node, &node->held[i % HELD_LINES].text, node->held[i % HELD_LINES].line);
    node->held_count = 0;
}

void saved_node_add_line(struct saved_node *node, struct strbuf *text, struct log_line line)
{
    if (text->length > HELD_LINE_BYTES ||
        !log_parser_is_routine(node->service->run->parser, strbuf_text(text), text->length)) {
        feed_held(node);
        feed(node, text, line);
        return;
    }
    struct held_line *held = &node->held[node->held_count++ % HELD_LINES];
    held->line = line;
    strbuf_clear(&held->text);
    strbuf_add(&held->text, strbuf_text(text), text->length);
}

void saved_node_end(struct saved_node *node, int64_t line_count)
{
    feed_held(node);
    /* The last position counts the lines, which differs where files or nodes were mixed. */
    if (line_count != node->service->run->last_position)
        feed(node, &(struct strbuf){0},
             (struct log_line){.written_ms = UNKNOWN, .wall_ms = UNKNOWN, .position = line_count});
    send_event(node, (struct event){.kind = EVENT_LOG_ACCESS});
}

bool saved_node_shows_engine(const struct saved_node *node)
{
    const struct summary *summary = node->service->run->summary;
    return summary->engine && (!node->service->spec.engine || summary->fact_count > 0 ||
                               summary->phase != PHASE_LAUNCH);
}

bool saved_node_shows_error(const struct saved_node *node)
{
    const struct summary *summary = node->service->run->summary;
    return summary->cause || is_known(summary->failed_ms);
}

void saved_node_close(struct saved_node *node, const char *name)
{
    char *clean = name ? cleaned(name) : NULL;
    send_event(node, (struct event){name ? EVENT_HOST : EVENT_HOST_REMOVED, .host.name = clean});
    for (size_t i = 0; i < HELD_LINES; i++)
        strbuf_free(&node->held[i].text);
    free(clean);
    free(node);
}
