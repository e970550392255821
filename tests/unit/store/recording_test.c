/* From the recorder, through a file, to the reader and the replay. */
#include "core/store/recording.h"

#include <string.h>
#include <sys/stat.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/sources/replay/replay.h"
#include "core/store/event_codec.h"
#include "core/watch/watch.h"
#include "tests/support/scratch.h"
#include "tests/support/show.h"
#include "tests/support/test.h"

#define SAMPLE TESTS_DIR "/samples/recording-v1.jsonl"
#define HEADER "{\"format\":\"coldwatch-recording\",\"version\":1}\n"
#define CLOCK(ms) "{\"t\":" #ms ",\"e\":\"clock\"}\n"

static struct recording *open_recording(const char *path)
{
    struct error error;
    struct recording *recording = recording_open(path, &error);
    if (!recording)
        fail_msg("%s", error.text);
    return recording;
}

static size_t play_out(struct recording *recording)
{
    size_t count = 0;
    for (; recording_peek(recording); recording_step(recording))
        count++;
    return count;
}

/* A key or a name that has changed would be lost on the way. */
static void the_first_version_is_read_without_loss(void **state)
{
    (void)state;
    struct recording *recording = open_recording(SAMPLE);
    struct event_codec *codec = event_codec_new();
    struct strbuf again = {0};
    unsigned kinds = 0;
    for (const struct event *event; (event = recording_peek(recording));
         recording_step(recording)) {
        event_codec_write(codec, event, &again);
        kinds |= 1U << event->kind;
    }
    char *sample = scratch_read(SAMPLE);
    assert_string_equal(strbuf_text(&again), strchr(sample, '\n') + 1);
    assert_int_equal(__builtin_popcount(kinds), 19);
    assert_null(recording_flaw(recording));
    free(sample);
    strbuf_free(&again);
    event_codec_free(codec);
    recording_close(recording);
}

static void a_cut_recording_plays_up_to_the_cut(void **state)
{
    (void)state;
    char *sample = scratch_read(SAMPLE);
    for (size_t cut = 200, size = strlen(sample); cut < size; cut += 1777) {
        size_t lines = 0;
        for (size_t i = 0; i < cut; i++)
            lines += sample[i] == '\n';
        scratch_write("cut", sample, cut);
        struct recording *recording = open_recording("cut");
        int64_t end_ms = recording_end_ms(recording);
        assert_int_equal(play_out(recording), lines - 1);
        assert_int_equal(recording_end_ms(recording), end_ms);
        if (sample[cut - 1] != '\n')
            assert_contains(recording_flaw(recording), "cut short");
        recording_close(recording);
    }
    free(sample);
}

static void damage_ends_a_recording_and_is_named(void **state)
{
    (void)state;
    scratch_write_text("r", "\xef\xbb\xbf" HEADER CLOCK(5) "\r\n{\"t\":6,\"e\":\"new\"}\r\n" //
                       CLOCK(3) "{\"t\":7,\"e\":\"clo\n" CLOCK(9));
    struct recording *recording = open_recording("r");
    assert_int_equal(play_out(recording), 2);
    assert_int_equal(recording_end_ms(recording), 5);
    assert_contains(recording_flaw(recording), "line 6");
    recording_close(recording);
}

static void a_line_without_end_is_not_read_whole(void **state)
{
    (void)state;
    size_t size = 2 * RECORDING_LINE_MAX_BYTES;
    char *bytes = mem_alloc(size, 1);
    text_copy(bytes, size, HEADER CLOCK(1));
    scratch_write("r", bytes, size);
    free(bytes);
    struct recording *recording = open_recording("r");
    assert_int_equal(play_out(recording), 1);
    assert_contains(recording_flaw(recording), "limit");
    recording_close(recording);
}

static void other_files_are_refused_with_the_reason(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "not a coldwatch recording"},
        {"[2026-03-06 14:02:11] Load weight begin.\n", "coldwatch explain"},
        {"{\"version\":1}\n", "not a coldwatch recording"},
        {"\x1f\x8b\x08", "gunzip"},
        {"{\"format\":\"coldwatch-recording\",\"version\":2}\n" CLOCK(1), "newer coldwatch"},
        {HEADER, "no events"},
        {HEADER "{\"t\":", "cut short"},
    };
    struct error error;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        scratch_write_text("r", cases[i][0]);
        assert_null(recording_open("r", &error));
        assert_contains(error.text, cases[i][1]);
    }
    assert_null(recording_open("missing", &error));
    assert_contains(error.text, "No such file");
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_null(recording_open("pipe", &error));
    assert_contains(error.text, "not a regular file");
}

static void an_existing_file_is_not_overwritten(void **state)
{
    (void)state;
    struct error error;
    scratch_write_text("r", "precious");
    assert_null(recorder_open("r", show_profiles(), &error));
    assert_contains(error.text, "exists");
    char *text = scratch_read("r");
    assert_string_equal(text, "precious");
    free(text);
}

static void secrets_of_the_fleet_file_are_masked(void **state)
{
    (void)state;
    struct error error;
    struct recorder *recorder = recorder_open("r", show_profiles(), &error);
    struct service_spec spec = {.name = mem_strdup("llm"),
                                .source = mem_strdup("/srv/llm.log"),
                                .start = mem_strdup("cd /srv\nHF_TOKEN=hunter2hunter2 vllm serve"),
                                .stop = mem_strdup("stop --api-key hunter2hunter2")};
    expectations_set(&spec.expect, &spec.expect_count, "api-key", "hunter2hunter2");
    expectations_set(&spec.expect, &spec.expect_count, "kv_tokens", ">=1000000");
    recorder_take(recorder, &(struct event){.kind = EVENT_SERVICE, .service = &spec});
    struct host_event host = {.name = "h", .wrapper = "env HF_TOKEN=hunter2hunter2"};
    recorder_take(recorder, &(struct event){.kind = EVENT_HOST, .host = host});
    struct action_event action = {.text = "`run --api-key hunter2hunter2` failed"};
    recorder_take(recorder, &(struct event){.kind = EVENT_ACTION, .action = action});
    assert_true(recorder_close(recorder, &error));
    char *text = scratch_read("r");
    assert_lacks(text, "hunter2");
    assert_contains(text, "vllm serve");
    assert_contains(text, "\">=1000000\"");
    free(text);
    service_spec_clear(&spec);
}

static void a_full_disk_is_reported_once(void **state)
{
    (void)state;
    struct error error;
    scratch_limit_files(50000);
    struct show *show = show_open("stuck-node", 0, "r");
    show_play(show, 0);
    while (recorder_flush(show->recorder, &error))
        uv_sleep(1);
    scratch_limit_files(0);
    assert_contains(error.text, "has stopped");
    assert_int_equal(show_play(show, 10)->state_counts[STATE_STUCK], 1);
    assert_true(recorder_flush(show->recorder, &error));
    show_close(show);
    struct recording *recording = open_recording("r");
    assert_true(play_out(recording) > 50);
    recording_close(recording);
}

static void the_demo_is_the_same_each_time(void **state)
{
    (void)state;
    char *texts[2];
    for (size_t i = 0; i < 2; i++) {
        const char *path = i ? "a" : "b";
        struct show *show = show_open(NULL, 30, path);
        for (int second = i ? 20 : -7; second <= 20; second += 3)
            show_play(show, second);
        show_close(show);
        texts[i] = scratch_read(path);
    }
    assert_true(text_equal(texts[0], texts[1]));
    assert_lacks(texts[0], "simulated-key");
    free(texts[0]);
    free(texts[1]);
}

struct player {
    uv_loop_t loop;
    struct watch *watch;
    struct source *source;
};

static void open_player(struct player *player, const char *path, double speed)
{
    struct error error;
    uv_loop_init(&player->loop);
    player->watch =
        watch_open(&(struct watch_options){.loop = &player->loop,
                                           .profiles = show_profiles(),
                                           .open_source = replay_open,
                                           .source_options = &(struct replay_options){path, speed}},
                   &error);
    assert_non_null(player->watch);
    player->source = watch_source(player->watch);
}

static void close_player(struct player *player)
{
    watch_close(player->watch);
    uv_run(&player->loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&player->loop), 0);
}

static void seeks_either_way_reach_the_same_verdicts(void **state)
{
    (void)state;
    static const int seconds[] = {-150, -20, 0, 20, 30};
    static const size_t order[] = {4, 1, 3, 0, 2};
    char *live[COUNT_OF(seconds)];
    struct show *show = show_open(NULL, 0, "r");
    for (size_t i = 0; i < COUNT_OF(seconds); i++)
        live[i] = show_describe(show_play(show, seconds[i]));
    show_close(show);

    struct player player;
    open_player(&player, "r", 0);
    struct source *source = player.source;
    int64_t begin_ms = source->ops->now(source);
    assert_true(watch_is_readonly(player.watch));
    assert_int_equal(source->ops->playback(source).length_ms, 30000 - begin_ms);
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        int64_t at_ms = seconds[order[i]] * 1000;
        source->ops->set_playback(source, &(struct playback){true, 1, at_ms - begin_ms, 0});
        while (source->ops->now(source) != at_ms)
            uv_run(&player.loop, UV_RUN_ONCE);
        char *replayed = show_describe(watch_judgement(player.watch));
        assert_string_equal(replayed, live[order[i]]);
        free(replayed);
        free(live[order[i]]);
    }
    close_player(&player);
}

static void count_warning(void *count, const char *text)
{
    assert_contains(text, "cut short");
    ++*(int *)count;
}

static void a_replay_pauses_at_a_cut_and_says_so(void **state)
{
    (void)state;
    char *sample = scratch_read(SAMPLE);
    scratch_write("cut", sample, strlen(sample) - 5);
    free(sample);
    struct player player;
    int warnings = 0;
    open_player(&player, "cut", 1000);
    watch_listen(player.watch,
                 &(struct watch_listener){.warned = count_warning, .context = &warnings});
    while (!warnings)
        uv_run(&player.loop, UV_RUN_ONCE);
    struct playback playback = player.source->ops->playback(player.source);
    assert_true(playback.paused);
    assert_int_equal(playback.position_ms, playback.length_ms);
    assert_int_equal(watch_judgement(player.watch)->state_counts[STATE_FAILED], 1);
    close_player(&player);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_first_version_is_read_without_loss),
        scratch_test(a_cut_recording_plays_up_to_the_cut),
        scratch_test(damage_ends_a_recording_and_is_named),
        scratch_test(a_line_without_end_is_not_read_whole),
        scratch_test(other_files_are_refused_with_the_reason),
        scratch_test(an_existing_file_is_not_overwritten),
        scratch_test(secrets_of_the_fleet_file_are_masked),
        scratch_test(a_full_disk_is_reported_once),
        scratch_test(the_demo_is_the_same_each_time),
        scratch_test(seeks_either_way_reach_the_same_verdicts),
        scratch_test(a_replay_pauses_at_a_cut_and_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
