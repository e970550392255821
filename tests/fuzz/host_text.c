/* The parsers of what comes from a host, each alone. */
#include <inttypes.h>
#include <string.h>

#include "core/actions/stack_folding.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/gpu/amd_gpus.h"
#include "core/collect/host/process_table.h"
#include "core/collect/host/wrapper.h"
#include "core/collect/line_pipeline.h"
#include "core/collect/shell/shell_mux.h"
#include "core/collect/shell/tokens.h"
#include "core/judge/service/kernel.h"
#include "core/kinds/candidates.h"
#include "core/kinds/container/container_info.h"
#include "core/kinds/systemd/kernel_lines.h"
#include "core/kinds/systemd/unit_show.h"
#include "tests/fuzz/fuzz.h"

/* A stream must read the same however it was torn on its way. */
static void require_same_in_pieces(const char *text, size_t length,
                                   void (*parse)(const char *text, size_t length, size_t size,
                                                 struct strbuf *seen))
{
    struct strbuf whole = {0};
    struct strbuf torn = {0};
    parse(text, length, length, &whole);
    parse(text, length, 1 + length % 13, &torn);
    REQUIRE(whole.length == torn.length);
    REQUIRE(memcmp(strbuf_text(&whole), strbuf_text(&torn), whole.length) == 0);
    strbuf_free(&whole);
    strbuf_free(&torn);
}

static void note_piece(void *seen, const char *bytes, size_t length, bool ends_line)
{
    strbuf_add(seen, bytes, length);
    strbuf_putc(seen, ends_line ? '\n' : '+');
}

static void note_line(void *seen, char *text, size_t length)
{
    REQUIRE(text[length] == '\0');
    note_piece(seen, text, length, true);
}

static void note_control(void *seen, char *text)
{
    note_line(seen, text, strlen(text));
}

static void note_end(void *seen, char *output, int status)
{
    strbuf_printf(seen, "%s=%d\n", output, status);
}

static void feed_channel(void *mux, const char *bytes, size_t length)
{
    mux_feed(mux, bytes, length);
}

static void parse_frames(const char *text, size_t length, size_t size, struct strbuf *seen)
{
    static const struct job_handlers handlers[] = {{.piece = note_piece, .done = note_end},
                                                   {.line = note_line, .done = note_end},
                                                   {.done = note_end}};
    struct shell_mux mux = {.control = note_control, .context = seen};
    struct shell_job jobs[COUNT_OF(handlers)] = {0};
    for (size_t i = 0; i < COUNT_OF(handlers); i++)
        mux_job(&mux, &jobs[i], &handlers[i], seen, "say");
    fuzz_in_pieces(text, length, size, feed_channel, &mux);
    for (int tick = 0; tick < 10; tick++)
        mux_tick(&mux);
    strbuf_puts(seen, mux.requests.data);
    mux_reset(&mux);
}

void fuzz_framing(char *text, size_t length)
{
    require_same_in_pieces(text, length, parse_frames);
}

static void note_log_line(void *seen, struct log_line *line)
{
    REQUIRE(strlen(line->text) == line->length && !strchr(line->text, '\n'));
    fuzz_require_clean(line->text);
    strbuf_printf(seen, "%" PRId64 " %d %s\n", line->position, line->redraw, line->text);
}

static void feed_splitter(void *splitter, const char *bytes, size_t length)
{
    line_splitter_feed(splitter, bytes, length);
}

static void parse_lines(const char *text, size_t length, size_t size, struct strbuf *seen)
{
    struct line_pipeline pipeline;
    line_pipeline_init(&pipeline, fuzz_profiles(), note_log_line, seen);
    fuzz_in_pieces(text, length, size, feed_splitter, &pipeline.splitter);
    line_splitter_finish(&pipeline.splitter);
    line_splitter_clear(&pipeline.splitter);
}

void fuzz_lines(char *text, size_t length)
{
    require_same_in_pieces(text, length, parse_lines);
}

static void require_sound_entry(const struct journal_entry *entry, size_t length)
{
    for (size_t i = 0; i < FIELD_COUNT; i++)
        REQUIRE(!entry->fields[i] || strlen(entry->fields[i]) <= length);
    REQUIRE(!journal_stamp_is_after(&entry->stamp, &entry->stamp, "b1"));
    struct strbuf message = {0};
    text_clean(&message, entry->fields[FIELD_MESSAGE], entry->message_length);
    fuzz_require_clean(message.data);
    if (kernel_line_matters(entry))
        kernel_read(strbuf_text(&message));
    strbuf_free(&message);
}

/* Each line is a whole entry or a short one. */
void fuzz_journal(char *text, size_t length)
{
    struct journal_decoder decoder = {0};
    struct journal_entry entry;
    for (char *line; (line = tokens_line(&text));)
        if (journal_decode(&decoder, line, strlen(line), &entry))
            require_sound_entry(&entry, length);
    journal_decoder_clear(&decoder);
}

static void require_sound(const struct gpu_report *report)
{
    REQUIRE(report->count <= GPUS_MAX);
    fuzz_require_clean(report->driver);
    fuzz_require_clean(report->error);
    for (const struct gpu_sample *gpu = report->items; gpu < report->items + report->count; gpu++) {
        const char *texts[] = {gpu->uuid, gpu->bus_id, gpu->name, gpu->fault, gpu->warning};
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            fuzz_require_clean(texts[i]);
    }
}

/* A row that is filled in from another has as many cells as before. */
static void require_rows_are_filled(const char *text)
{
    char *row = mem_strndup(text, strcspn(text, "\n"));
    const char *before = text + strlen(row) + (text[strlen(row)] == '\n');
    struct strbuf filled = {0};
    nvidia_smi_fill_row(&filled, row, &before);
    int surplus = 0;
    for (const char *at = filled.data; *at; at++)
        surplus += *at == ',';
    for (const char *at = row; *at; at++)
        surplus -= *at == ',';
    REQUIRE(surplus == 0 && strchr(filled.data, '\n') == filled.data + filled.length - 1);
    strbuf_free(&filled);
    free(row);
}

/* The text answers the query for GPUs, the one for their processes, and the one for AMD's. */
void fuzz_nvidia_smi(char *text, size_t length)
{
    struct gpu_report report = {0};
    struct gpu_process processes[GPU_PROCESSES_MAX];
    nvidia_smi_parse_gpus(text, length % 2 ? 15 : 0, &report);
    struct gpu_identity gpus[GPUS_MAX];
    gpu_report_identify(&report, gpus);
    size_t count = nvidia_smi_parse_processes(text, gpus, report.count, processes);
    for (size_t i = 0; i < count; i++)
        fuzz_require_clean(processes[i].name);
    gpu_report_share_ram(&report, processes, count, 122000);
    require_sound(&report);
    require_rows_are_filled(text);
    amd_gpus_parse(text, &report);
    require_sound(&report);
}

static void parse_reply_line(char *line)
{
    struct wrapper wrapper;
    struct process_sample process;
    struct socket_sample socket;
    int64_t number;
    wrapper_parse(line, &wrapper);
    if (container_time_parse(line, &number))
        container_time_format(number);
    if (tokens_skip(&line, "sample ") && process_table_sample(line, &number, &process))
        fuzz_require_clean(process.name);
    else if (tokens_skip(&line, "socket ") && process_table_socket(line, &number, &socket))
        fuzz_require_clean(socket.address);
}

/* What systemctl, docker, the survey and discovery say. */
void fuzz_replies(char *text, size_t length)
{
    struct unit_show show = {0};
    for (const char *rest = text; unit_show_parse(&rest, &show);)
        unit_show_edited_wall_ms(&show, text);
    unit_show_clear(&show);

    struct container_info info = {0};
    container_info_parse(text, &info);
    container_info_clear(&info);

    struct host_spec found = {0};
    char *copy = mem_strndup(text, length);
    candidates_find(copy, fuzz_profiles(), 1000, &found);
    for (size_t i = 0; i < found.service_count; i++)
        fuzz_require_clean(found.services[i].name);
    host_spec_clear(&found);
    free(copy);

    for (char *line; (line = tokens_line(&text));)
        parse_reply_line(line);
}

void fuzz_stacks(char *text, size_t length)
{
    struct strbuf clean = {0};
    text_clean_lines(&clean, text, length);
    struct stack_folder *folder = stack_folder_new();
    stack_folder_add(folder, "gpu01", strbuf_text(&clean), NULL);
    stack_folder_add(folder, "gpu02", strbuf_text(&clean), NULL);
    struct stack_report report = stack_folder_finish(folder);
    for (size_t i = 0; i < report.stack_count; i++) {
        fuzz_require_clean(report.stacks[i].who);
        for (size_t j = 0; j < report.stacks[i].frame_count; j++)
            fuzz_require_clean(report.stacks[i].frames[j]);
    }
    for (size_t i = 0; i < report.note_count; i++)
        fuzz_require_clean(report.notes[i]);
    stack_report_clear(&report);
    strbuf_free(&clean);
}
