/* The parsers of what journalctl, systemctl, docker and /proc print. */
#include "tests/support/test.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/random.h"
#include "core/base/unknown.h"
#include "core/collect/host/process_table.h"
#include "core/collect/host/wrapper.h"
#include "core/kinds/candidates.h"
#include "core/kinds/container/container_info.h"
#include "core/kinds/container/container_log.h"
#include "core/kinds/systemd/journal_entry.h"
#include "core/kinds/systemd/unit_show.h"

#define ENTRY(message)                                                                             \
    "{\"__CURSOR\":\"s=1;i=1f;b=2\",\"MESSAGE\":" message ",\"__MONOTONIC_TIMESTAMP\":\"5\","      \
    "\"UNIT\":[\"a\",\"b\"],\"X\":null,\"__REALTIME_TIMESTAMP\" : \"6\",\"_BOOT_ID\":\"b1\"}"

static const char shown[] =
    "Id=llm.service\nActiveState=activating\nSubState=auto-restart\nNRestarts=2\nExecMainCode=2\n"
    "ExecMainStatus=9\nExecStart={ path=/bin/x ; argv[]=/bin/x -y ; ignore_errors=no ; pid=0 }\n"
    "Environment=HF_TOKEN=x \"NCCL_A=b c\" GLOO_B=1\nFragmentPath=/etc/llm.service\n\n"
    "Id=b.service\nActiveState=active\nExecMainCode=1\nExecMainStatus=3\n\n"
    "Edited=70 /etc/llm.service\nEdited=90 /etc/b.service\n";

static const char inspected[] =
    "[{\"Id\":\"ab12\",\"Path\":\"vllm\",\"Args\":[\"serve\"],\"RestartCount\":4,\"State\":{"
    "\"Status\":\"restarting\",\"Running\":true,\"OOMKilled\":true,\"ExitCode\":137,"
    "\"StartedAt\":\"1971-01-01T01:00:00.5+01:00\",\"FinishedAt\":\"0001-01-01T00:00:00Z\"},"
    "\"Config\":{\"Image\":\"i\",\"Env\":[\"HF_TOKEN=x\",\"NCCL_A=1\"]},\"NetworkSettings\":{"
    "\"Ports\":{\"80/tcp\":null,\"8000/tcp\":[{\"HostIp\":\"\",\"HostPort\":\"9000\"}]}}}]";

static const char discovered[] =
    "unit system a.service /opt/bin/vllm serve m\nunit system b.service /usr/sbin/nginx\n"
    "unit user t@.service llama-server -m %i\ninstance user t@1.service\n"
    "process 5 1 5 9\tpython3\t/user.slice/session-1.scope\t1:2\t/srv/x.log\t"
    "python3 -m sglang.launch_server --api-key sk-123456789\n"
    "process 6 5 5 9\tpython3\t/user.slice/session-1.scope\t1:3\t/srv/y.log\t"
    "python3 -m sglang.launch_server\n"
    "process 7 1 7 9\ttail\t/system.slice/c.service\t\t\ttail -f sglang.launch_server\n"
    "container ab12 box vllm/vllm-openai:latest \"python3 -m x\"\n";

static void a_message_is_text_or_bytes(void **state)
{
    (void)state;
    struct journal_entry entry;
    char text[] = ENTRY("\"a\\\"\\\\\\t\\u00e9\"");
    assert_true(journal_entry_parse(text, strlen(text), &entry));
    assert_string_equal(entry.fields[FIELD_MESSAGE], "a\"\\\t\xc3\xa9");
    assert_string_equal(entry.fields[FIELD_UNIT], "a");
    assert_int_equal(entry.stamp.sequence, 0x1f);
    char bytes[] = ENTRY("[ 13,0,255 ]");
    assert_true(journal_entry_parse(bytes, strlen(bytes), &entry));
    assert_int_equal(entry.message_length, 3);
    assert_memory_equal(entry.fields[FIELD_MESSAGE], "\r\0\xff", 3);
}

static void a_short_entry_takes_its_fields_from_the_whole_one_before(void **state)
{
    (void)state;
    struct journal_decoder decoder = {0};
    struct journal_entry entry;
    char early[] = "i=20;m=a;t=b \"x\"", whole[] = ENTRY("\"a\""), next[] = "i=20;m=a;t=b \"b\\t\"";
    assert_false(journal_decode(&decoder, early, strlen(early), &entry));
    assert_true(journal_decode(&decoder, whole, strlen(whole), &entry));
    memset(whole, 0, sizeof whole);
    assert_true(journal_decode(&decoder, next, strlen(next), &entry));
    assert_string_equal(entry.fields[FIELD_MESSAGE], "b\t");
    assert_string_equal(entry.fields[FIELD_UNIT], "a");
    assert_string_equal(entry.fields[FIELD_CURSOR], "s=1;i=20;b=b1;m=a;t=b");
    assert_int_equal(entry.stamp.monotonic_us, 10);
    assert_int_equal(entry.stamp.realtime_us, 11);
    journal_decoder_clear(&decoder);
}

static void the_current_boot_comes_last_whatever_the_clock_says(void **state)
{
    (void)state;
    struct journal_stamp old = {"a", 900, 900, 9};
    struct journal_stamp new = {"b", 1, 1, 1};
    assert_true(journal_stamp_is_after(&new, &old, "b"));
    assert_false(journal_stamp_is_after(&old, &new, "b"));
    assert_false(journal_stamp_is_after(&new, &new, "b"));
}

static void units_are_read_block_by_block(void **state)
{
    (void)state;
    const char *rest = shown;
    struct unit_show show = {0};
    assert_true(unit_show_parse(&rest, &show));
    assert_int_equal(show.activity, UNIT_AWAITING_RESTART);
    assert_int_equal(show.exit_signal, 9);
    assert_string_equal(show.command_line, "/bin/x -y");
    assert_string_equal(show.environment, "NCCL_A=b c\nGLOO_B=1\n");
    assert_int_equal(unit_show_edited_wall_ms(&show, shown), 70000);
    assert_true(unit_show_parse(&rest, &show));
    assert_false(is_known(show.exit_status));
    assert_false(unit_show_parse(&rest, &show));
    unit_show_clear(&show);
}

static void a_container_tells_its_end_and_its_ports(void **state)
{
    (void)state;
    struct container_info info = {0};
    assert_true(container_info_parse(inspected, &info));
    assert_int_equal(info.activity, UNIT_AWAITING_RESTART);
    assert_string_equal(info.result, "oom-kill");
    assert_int_equal(info.exit_signal, 9);
    assert_string_equal(container_time_format(info.started_ns).text,
                        "1971-01-01T00:00:00.500000000Z");
    assert_int_equal(info.finished_ns, 0);
    assert_string_equal(info.environment, "NCCL_A=1\n");
    assert_true(info.port_count == 1 && info.ports[0].inside == 8000 &&
                info.ports[0].outside == 9000);
    container_info_clear(&info);
}

static void keep_length(void *context, struct log_line *line)
{
    *(size_t *)context = line->length;
}

static void the_pieces_of_a_long_docker_line_are_joined(void **state)
{
    size_t length = 0;
    struct line_pipeline pipeline;
    line_pipeline_init(&pipeline, *state, keep_length, &length);
    char *line = mem_printf("2026-01-01T00:00:00.1Z %016384d2026-01-01T00:00:00.1Z end", 0);
    assert_true(container_line_feed(line, strlen(line), &(struct watched_host){0}, &pipeline));
    assert_int_equal(length, 16384 + strlen("end"));
    line_splitter_clear(&pipeline.splitter);
    free(line);
}

static void a_wrapper_names_its_container(void **state)
{
    (void)state;
    struct wrapper wrapper;
    assert_true(wrapper_parse("/usr/bin/docker run --rm --name=llm image -dtype x", &wrapper));
    assert_string_equal(wrapper.name, "llm");
    assert_false(wrapper.is_detached);
    assert_true(wrapper_parse("sh -c \"podman run -itd --name 'a' image\"", &wrapper));
    assert_string_equal(wrapper.name, "a");
    assert_true(wrapper.is_detached);
    assert_true(wrapper_parse("docker start -a b", &wrapper) && !wrapper.is_detached);
    assert_false(wrapper_is_in("/srv/docker/serve run"));
}

static void sockets_and_processes(void **state)
{
    (void)state;
    struct socket_sample socket;
    struct process_sample process;
    int64_t number;
    assert_true(process_table_socket(
        (char[]){"-1 02 0100007F:1 0000000000000000FFFF00000501000A:733C 9"}, &number, &socket));
    assert_string_equal(socket.address, "10.0.1.5");
    assert_true(socket.port == 29500 && socket.state == SOCKET_CONNECTING);
    assert_true(process_table_sample((char[]){"2 77 D 10 20 30 - - cc1plus"}, &number, &process));
    assert_true(number == 2 && process.state == 'D' && process.role == PROCESS_COMPILER);
    assert_false(is_known(process.read_bytes));
}

static void only_servers_are_discovered(void **state)
{
    char *text = mem_strdup(discovered);
    struct host_spec found = {0};
    candidates_find(text, *state, 0, &found);
    static const char *const names[] = {"a", "t@1", "box", "x.log"};
    assert_int_equal(found.service_count, COUNT_OF(names));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_string_equal(found.services[i].name, names[i]);
    assert_string_equal(found.services[3].process, "python3 -m sglang\\.launch_server");
    host_spec_clear(&found);
    free(text);
}

/* The sanitizers watch over this one. */
static void damaged_text_is_survived(void **state)
{
    static const char *const samples[] = {ENTRY("[[1,2],\"\\u00e9\"]"), shown, inspected,
                                          discovered};
    uint64_t seed = 5;
    size_t refused = 0;
    for (size_t round = 0; round < 4000; round++) {
        char *text = mem_strdup(samples[round % COUNT_OF(samples)]);
        size_t length = strlen(text);
        for (int i = 0; i < 3; i++)
            text[random_next(&seed) % length] = "\0\"\\[]{, \n\t9:="[random_next(&seed) % 13];
        struct unit_show show = {0};
        struct container_info info = {0};
        struct host_spec found = {0};
        struct journal_entry entry;
        unit_show_parse(&(const char *){text}, &show);
        container_info_parse(text, &info);
        if (round % COUNT_OF(samples) == 0)
            refused += !journal_entry_parse(text, strlen(text), &entry);
        else
            candidates_find(text, *state, 0, &found);
        unit_show_clear(&show);
        container_info_clear(&info);
        host_spec_clear(&found);
        free(text);
    }
    assert_in_range(refused, 500, 1000);
}

static int load_profiles(void **state)
{
    struct error error;
    return (*state = profiles_load(NULL, &error)) == NULL;
}

static int free_profiles(void **state)
{
    profiles_free(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_is_text_or_bytes),
        cmocka_unit_test(a_short_entry_takes_its_fields_from_the_whole_one_before),
        cmocka_unit_test(the_current_boot_comes_last_whatever_the_clock_says),
        cmocka_unit_test(units_are_read_block_by_block),
        cmocka_unit_test(a_container_tells_its_end_and_its_ports),
        cmocka_unit_test(the_pieces_of_a_long_docker_line_are_joined),
        cmocka_unit_test(a_wrapper_names_its_container),
        cmocka_unit_test(sockets_and_processes),
        cmocka_unit_test(only_servers_are_discovered),
        cmocka_unit_test(damaged_text_is_survived),
    };
    return cmocka_run_group_tests(tests, load_profiles, free_profiles);
}
