#include "tui/views/log/log_view.h"

#include "core/base/mem.h"
#include "core/base/text.h"
#include "tui/log/query.h"

enum { PREFETCH_ROWS = 40 };

static void on_reader_changed(void *context)
{
    ui_changed(((struct view *)context)->ui);
}

static void on_reader_says(void *context, const char *text)
{
    ui_say(((struct view *)context)->ui, TONE_PLAIN, "%s", text);
}

static void refresh(struct log_view *log, const struct frame *frame)
{
    const struct service *service = fleet_service(frame->judgement->fleet, log->view.subject);
    if (log->awaits_new_run && service && service->run->serial != log->run_at_request) {
        log->awaits_new_run = false;
        reader_choose_run(&log->reader, false);
    }
    reader_sync(&log->reader);
}

static bool is_gap(const struct digest *digest, size_t row)
{
    return row < digest->count && digest->rows[row].line->entry.kind == ENTRY_NOT_FETCHED;
}

/* Only after a key, so that a log of nothing but noise does not pull itself in. The gap nearest to
 * the cursor comes first. */
static void fetch_what_is_in_sight(struct log_view *log)
{
    struct log_reader *reader = &log->reader;
    if (reader->fetch.pending || !(log->wants_more || reader->fetch.leads_on))
        return;
    log->wants_more = reader->fetch.leads_on = false;
    size_t margin = reader->following ? 0 : PREFETCH_ROWS;
    size_t cursor = reader->cursor;
    for (size_t far = 0; far <= (size_t)log->text_area.height + margin && !reader->fetch.pending;
         far++) {
        if (far <= cursor && cursor - far + margin >= log->top.row &&
            is_gap(&reader->digest, cursor - far))
            reader_open_gap(reader, cursor - far, log->moved_up);
        else if (cursor + far <= log->bottom_row + margin && is_gap(&reader->digest, cursor + far))
            reader_open_gap(reader, cursor + far, log->moved_up);
    }
}

static void draw(struct view *view, const struct frame *frame, struct rect area)
{
    struct log_view *log = (struct log_view *)view;
    refresh(log, frame);
    log_view_draw(log, frame, area);
    fetch_what_is_in_sight(log);
    for (size_t i = 0; i < log->reader.buffer_count; i++)
        watch_note_shown(log->reader.watch, log->reader.buffers[i].id.host);
}

static void follow(struct log_view *log)
{
    reader_cancel(&log->reader);
    log->reader.following = true;
}

static void scroll(struct log_view *log, int lines)
{
    struct log_reader *reader = &log->reader;
    struct log_spot spot = {reader->cursor, log->cursor_part};
    if (!log_view_step(log, &spot, lines) && lines > 0 && !reader->outdated) {
        follow(log);
        return;
    }
    reader_set_cursor(reader, spot.row);
    log->cursor_part = spot.part;
    log->wants_more = true;
    log->moved_up = lines < 0;
}

static void go_to_beginning(struct log_view *log)
{
    struct log_reader *reader = &log->reader;
    log->cursor_part = log->sideways = 0;
    if (reader->digest.count && !held_line_is_text(reader->digest.rows[0].line))
        reader_go_to(reader, reader->digest.rows[0].source, UNKNOWN, NULL);
    else
        reader_set_cursor(reader, 0);
}

static void move(struct log_view *log, enum key_action action)
{
    int page = int_max(1, log->text_area.height - 1);
    int half = int_max(1, log->text_area.width / 2);
    if (action == DO_UP || action == DO_DOWN)
        scroll(log, action == DO_UP ? -1 : 1);
    else if (action == DO_PAGE_UP || action == DO_PAGE_DOWN)
        scroll(log, action == DO_PAGE_UP ? -page : page);
    else if (action == DO_FIRST)
        go_to_beginning(log);
    else if (action == DO_LAST)
        follow(log);
    else if (!log->wrap)
        log->sideways =
            int_clamp(log->sideways + (action == DO_LEFT ? -half : half), 0, LOG_LINE_MAX_BYTES);
}

static void find_next(struct log_view *log, bool forward)
{
    if (log->search)
        reader_search(&log->reader,
                      (struct line_search){log->search, log->search_literal, forward, true});
    else
        ui_say(log->view.ui, TONE_PLAIN, "Nothing to look for yet: / searches.");
}

static void set_search(struct log_view *log, const char *text)
{
    reader_cancel(&log->reader);
    pattern_free(log->search);
    free(log->search_literal);
    text_copy(log->search_text.text, sizeof log->search_text.text, text);
    log->reader.options.search = log->search = query_compile(text);
    log->reader.stale = true;
    log->search_literal = query_literal(text);
}

static void set_filter(struct log_view *log, const char *text)
{
    struct digest_options *options = &log->reader.options;
    pattern_free(options->filter);
    free(log->filter_literal);
    text_copy(log->filter_text.text, sizeof log->filter_text.text, text);
    options->filter_hides = text[0] == '!';
    options->filter = query_compile(text + options->filter_hides);
    options->filter_literal = log->filter_literal =
        options->filter_hides ? NULL : query_literal(text);
}

static void options_changed(struct log_view *log)
{
    if (log->reader.fetch.purpose == FETCH_TO_FILTER)
        reader_cancel(&log->reader);
    log->reader.placed_up_to = INT64_MIN;
    log->reader.options.filter_epoch++;
    log->reader.options.pinned = (struct line_ref){0};
    log->reader.stale = true;
    log->wants_more = true;
}

static void drop_filters(struct log_view *log)
{
    set_filter(log, "");
    log->reader.options.rank = -1;
    log->reader.options.level = LEVEL_DEBUG;
    options_changed(log);
}

/* Esc undoes one thing at a time. A mere search does not keep the view open. */
static bool back(struct log_view *log)
{
    const struct log_reader *reader = &log->reader;
    if (reader_is_scanning(reader)) {
        reader_cancel(&log->reader);
        log->wants_more = false;
    } else if (digest_is_filtered(&reader->options)) {
        drop_filters(log);
    } else {
        return false;
    }
    return true;
}

static bool act_on_options(struct log_view *log, enum key_action action)
{
    struct digest_options *options = &log->reader.options;
    if (action == DO_WRAP) {
        log->wrap = !log->wrap;
    } else if (action == DO_TIMES) {
        log->times = !log->times;
    } else if (action == DO_RAW) {
        options->raw = !options->raw;
        if (options->raw)
            drop_filters(log);
        options_changed(log);
    } else if (action == DO_LEVEL) {
        options->level = options->level < LEVEL_WARNING    ? LEVEL_WARNING
                         : options->level == LEVEL_WARNING ? LEVEL_ERROR
                                                           : LEVEL_DEBUG;
        options_changed(log);
    } else if (action == DO_FILTER) {
        ui_edit(log->view.ui, action, "&", log->filter_text.text);
    } else if (action == DO_RANK) {
        ui_edit(log->view.ui, action, "Only rank (empty for all): ", "");
    } else if (action == DO_SEARCH) {
        log->search_origin = log->reader.following ? (struct line_ref){0} : log->reader.anchor;
        ui_edit(log->view.ui, action, "/", "");
    } else {
        return false;
    }
    return true;
}

static void await_new_run(struct log_view *log, const struct frame *frame)
{
    const struct service *service = fleet_service(frame->judgement->fleet, log->view.subject);
    log->awaits_new_run = service != NULL;
    log->run_at_request = service ? service->run->serial : 0;
}

static bool act(struct view *view, const struct frame *frame, enum key_action action)
{
    struct log_view *log = (struct log_view *)view;
    struct log_reader *reader = &log->reader;
    refresh(log, frame);
    switch (action) {
    case DO_BACK:
        return back(log);
    case DO_LOG: /* Enter is never the way to another log. */
        return true;
    case DO_FOLLOW:
        if (reader->following)
            reader_set_cursor(reader, reader->cursor);
        else
            follow(log);
        return true;
    case DO_NEXT_MATCH:
    case DO_PREVIOUS_MATCH:
        find_next(log, action == DO_NEXT_MATCH);
        return true;
    case DO_NEXT_ERROR:
    case DO_PREVIOUS_ERROR:
        reader_search(reader, (struct line_search){.forward = action == DO_NEXT_ERROR,
                                                   .wraps = reader->following});
        return true;
    case DO_NEXT_PHASE:
    case DO_PREVIOUS_PHASE:
        log_view_go_to_phase(log, frame, action == DO_NEXT_PHASE);
        return true;
    case DO_CAUSE:
        if (!log_view_go_to_cause(log, frame))
            ui_say(view->ui, TONE_PLAIN, "No line of this run is the cause of a failure.");
        return true;
    case DO_OTHER_RUN:
        log->wants_more = true;
        if (!reader_choose_run(reader, !reader->previous && !reader->outdated))
            ui_say(view->ui, TONE_PLAIN, "No earlier run is known.");
        return true;
    case DO_COPY:
        log_view_copy(log, reader->cursor, reader->cursor);
        return true;
    case DO_COPY_ALL:
        log_view_copy(log, log->top.row, log->bottom_row);
        return true;
    case DO_SAVE:
        log_view_offer_file_name(log, frame);
        return true;
    case DO_RESTART:
    case DO_GROUP_RESTART:
        await_new_run(log, frame);
        return false;
    default:
        if (action <= DO_LAST)
            move(log, action);
        return action <= DO_LAST || act_on_options(log, action);
    }
}

/* Each letter searches anew from where the cursor was, in memory; Enter may ask the host. */
static void search_edited(struct log_view *log, const char *text, enum edit_stage stage)
{
    struct log_reader *reader = &log->reader;
    set_search(log, text);
    log->sideways = 0;
    reader->following = log->search_origin.serial == 0;
    reader->anchor = log->search_origin;
    reader->stale = true;
    reader_sync(reader);
    if (log->search && !reader_peek(reader, log->search, reader->cursor) && stage == EDIT_ACCEPTED)
        find_next(log, false);
}

static void set_rank(struct log_view *log, const char *text, enum edit_stage stage)
{
    int64_t rank = text_to_int(text);
    bool valid = rank >= 0 && rank <= INT32_MAX;
    log->reader.options.rank = valid ? (int)rank : -1;
    if (*text && !valid && stage == EDIT_ACCEPTED)
        ui_say(log->view.ui, TONE_BAD, "\"%s\" is no rank: give a number, as 3 for TP3.", text);
}

static void edited(struct view *view, const struct frame *frame, enum key_action purpose,
                   const char *text, enum edit_stage stage)
{
    struct log_view *log = (struct log_view *)view;
    refresh(log, frame);
    if (purpose == DO_SEARCH) {
        search_edited(log, text, stage);
    } else if (purpose == DO_RANK || purpose == DO_FILTER) {
        if (purpose == DO_RANK)
            set_rank(log, text, stage);
        else
            set_filter(log, text);
        options_changed(log);
        log->wants_more = stage != EDIT_TYPING; /* The host is not asked at each letter. */
        log->reader.options.joins_gaps = stage == EDIT_TYPING || !reader_can_fetch(&log->reader);
    } else if (stage == EDIT_ACCEPTED && *text) {
        log_view_save(log, text);
    }
}

static enum key_action click(struct view *view, int x, int y)
{
    struct log_view *log = (struct log_view *)view;
    struct log_spot spot = log->top;
    if (rect_contains(log->text_area, x, y) && spot.row < log->reader.digest.count) {
        log->cursor_y = log_view_step(log, &spot, y - log->text_area.y);
        log->cursor_part = spot.part;
        reader_set_cursor(&log->reader, spot.row);
    }
    return DO_NOTHING;
}

static void close_view(struct view *view)
{
    struct log_view *log = (struct log_view *)view;
    reader_close(&log->reader);
    pattern_free(log->search);
    free(log->search_literal);
    free(log->filter_literal);
    free(log);
}

struct view *log_view_open(struct ui *ui, const struct frame *frame, struct service_id subject,
                           const struct targets *targets)
{
    static const enum key_action hints[] = {
        DO_BACK,   DO_SEARCH, DO_FOLLOW,     DO_RESTART,    DO_WRAP,      DO_RAW,
        DO_FILTER, DO_CAUSE,  DO_NEXT_ERROR, DO_NEXT_PHASE, DO_OTHER_RUN, DO_GROUP_LOG,
        DO_LEVEL,  DO_RANK,   DO_COPY,       DO_SAVE,       DO_NOTHING};
    static const struct view_ops ops = {
        KEYS_IN(KEYS_SERVICE) | KEYS_IN(KEYS_LOG), hints, 3, draw, act, edited, click, close_view};
    struct log_view *log = mem_alloc(1, sizeof *log);
    log->view = (struct view){.ops = &ops, .ui = ui, .subject = subject};
    log->reader = (struct log_reader){.watch = ui_watch(ui),

                                      .listener = {on_reader_changed, on_reader_says, log}};
    log->wants_more = true;
    reader_open(&log->reader, targets->ids, targets->count);
    const struct service_status *status = judgement_service(frame->judgement, subject);
    if (status && status->state == STATE_FAILED)
        log_view_go_to_cause(log, frame);
    return &log->view;
}
