/* The places in a log that the judgement knows of: the cause, and the start of each phase. */
#include "tui/views/log/log_view.h"

/* Among several, the group's verdict knows whose cause came first. */
static size_t source_with_cause(const struct log_view *log, const struct judgement *judgement)
{
    size_t found = LOG_NO_INDEX;
    for (size_t source = log->reader.buffer_count; source-- > 0;) {
        const struct service_status *status =
            judgement_service(judgement, log->reader.buffers[source].id);
        if (!status || !status->cause_run || !is_known(status->cause_position))
            continue;
        found = source;
        for (size_t i = 0; i < judgement->verdict_count; i++)
            if (judgement->verdicts[i].subject == status)
                return source;
    }
    return found;
}

bool log_view_go_to_cause(struct log_view *log, const struct frame *frame)
{
    struct log_reader *reader = &log->reader;
    size_t source = source_with_cause(log, frame->judgement);
    const struct log_buffer *buffer = &reader->buffers[source == LOG_NO_INDEX ? 0 : source];
    const struct service_status *status = judgement_service(frame->judgement, buffer->id);
    const struct run *shown = status ? log_buffer_run(buffer, status->service) : NULL;
    if (source != LOG_NO_INDEX && status) {
        if (shown != status->cause_run)
            reader_choose_run(reader, status->cause_run != status->service->run);
        reader_go_to(reader, source, status->cause_position, status->cause_line);
    } else if (shown && shown != status->service->run && shown->summary->cause_line.text) {
        reader_go_to(reader, 0, shown->summary->cause_line.position,
                     shown->summary->cause_line.text);
    } else {
        return false;
    }
    log->wrap = true;
    return true;
}

void log_view_go_to_phase(struct log_view *log, const struct frame *frame, bool forward)
{
    struct log_reader *reader = &log->reader;
    if (reader->digest.count == 0)
        return;
    const struct log_row *row = &reader->digest.rows[reader->cursor];
    const struct log_buffer *buffer = &reader->buffers[row->source];
    const struct run *run =
        log_buffer_run(buffer, fleet_service(frame->judgement->fleet, buffer->id));
    size_t count = run ? run->summary->span_count : 0;
    int64_t here = row->line->entry.position;
    for (size_t i = 0; i < count; i++) {
        const struct phase_span *span = &run->summary->spans[forward ? i : count - 1 - i];
        if (is_known(span->position) && (forward ? span->position > here : span->position < here)) {
            ui_say(log->view.ui, TONE_PLAIN, "Phase: %s.", phase_names[span->phase]);
            reader_go_to(reader, row->source, span->position, NULL);
            return;
        }
    }
    ui_say(log->view.ui, TONE_PLAIN,
           forward ? "No later phase; [ looks back." : "No earlier phase.");
}
