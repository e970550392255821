#include <stdalign.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/random.h"
#include "core/base/text.h"
#include "core/store/event_codec.h"
#include "core/store/event_shapes.h"
#include "tests/support/test.h"

static void *at(const void *value, size_t offset)
{
    return (char *)value + offset;
}

static size_t alignment_of(const struct field *field)
{
    if (field->type == FIELD_CHARS || field->type == FIELD_ARRAY)
        return 1;
    return field->size;
}

/* Whatever no field covers must be padding: less than the alignment of what follows it. */
static void assert_covered(const struct shape *shape, const char *name)
{
    size_t *alignments = mem_alloc(shape->size + 1, sizeof *alignments); /* 0 where nothing is. */
    for (size_t f = 0; f < shape->field_count; f++) {
        const struct field *field = &shape->fields[f];
        for (size_t i = 0; i < field->size; i++)
            alignments[field->offset + i] = alignment_of(field);
        for (size_t i = 0; field->item && i < sizeof(size_t); i++)
            alignments[field->count_offset + i] = alignof(size_t);
        if (field->item)
            assert_covered(field->item, field->key);
    }
    alignments[shape->size] = alignof(int64_t);
    for (size_t i = 0, gap = 0; i <= shape->size; i++) {
        if (alignments[i] && gap >= alignments[i])
            fail_msg("%s: the member before byte %zu is missing in event_shapes.c", name, i);
        gap = alignments[i] ? 0 : gap + 1;
    }
    free(alignments);
}

static void every_member_is_in_a_table(void **state)
{
    (void)state;
    for (size_t kind = 0; kind < EVENT_KIND_COUNT; kind++) {
        assert_non_null(event_shapes[kind].name);
        struct shape shape = event_shapes[kind].shape;
        if (kind == EVENT_LOG) { /* Its length is not stored, but counted. */
            struct field fields[16];
            memcpy(fields, shape.fields, shape.field_count * sizeof *fields);
            fields[shape.field_count++] =
                (struct field){.offset = offsetof(struct log_line, length), .size = sizeof(size_t)};
            shape.fields = fields;
            assert_covered(&shape, "log");
        } else {
            assert_covered(&shape, event_shapes[kind].name);
        }
    }
}

static const char *some_text(const struct field *field, uint64_t *seed)
{
    static const char *const texts[] = {NULL, "", "plain", "\"q\" \\ {x}", "é\t名", "a\nb"};
    int first = field->required || field->type == FIELD_CHARS;
    return texts[random_between(seed, first, field->multiline ? 5 : 4)];
}

static void *item_of(const struct field *field, const void *value, size_t index)
{
    void *items = at(value, field->offset);
    return at(field->type == FIELD_LIST ? *(void **)items : items, index * field->item->size);
}

/* Few values, so that fields are often the same as in the event before. */
static void fill(const struct shape *shape, void *value, uint64_t *seed)
{
    static const int64_t numbers[] = {UNKNOWN, 0, -1, INT64_C(1780315200000123)};
    for (size_t f = 0; f < shape->field_count; f++) {
        const struct field *field = &shape->fields[f];
        void *to = at(value, field->offset);
        if (field->item) {
            size_t count = (size_t)random_between(seed, 0, 3);
            *(size_t *)at(value, field->count_offset) = count;
            if (field->type == FIELD_LIST && count)
                *(void **)to = mem_alloc(count, field->item->size);
            for (size_t i = 0; i < count; i++)
                fill(field->item, item_of(field, value, i), seed);
        } else if (field->type == FIELD_INT64) {
            *(int64_t *)to = numbers[random_between(seed, field->required, 3)];
            if (field->bits && *(int64_t *)to > 0)
                *(int64_t *)to = (INT64_C(1) << field->bits) - 1;
        } else if (field->type == FIELD_INT) {
            *(int *)to = (int)random_between(seed, field->min, 2);
        } else if (field->type == FIELD_ENUM) {
            *(int *)to = (int)random_between(seed, 0, (int64_t)field->name_count - 1);
        } else if (field->type == FIELD_BOOL) {
            *(bool *)to = random_between(seed, 0, 1);
        } else if (field->type == FIELD_LETTER) {
            *(char *)to = "RSD"[random_between(seed, 0, 3)];
        } else if (field->type == FIELD_CHARS) {
            text_copy(to, field->size, some_text(field, seed));
        } else {
            *(char **)to = mem_strdup(some_text(field, seed));
        }
    }
}

static void assert_same(const struct shape *shape, const void *a, const void *b)
{
    for (size_t f = 0; f < shape->field_count; f++) {
        const struct field *field = &shape->fields[f];
        const void *left = at(a, field->offset);
        const void *right = at(b, field->offset);
        if (field->item) {
            size_t count = *(size_t *)at(a, field->count_offset);
            assert_int_equal(count, *(size_t *)at(b, field->count_offset));
            for (size_t i = 0; i < count; i++)
                assert_same(field->item, item_of(field, a, i), item_of(field, b, i));
        } else if (field->type == FIELD_STRING) {
            assert_true(text_equal(*(char *const *)left, *(char *const *)right));
        } else if (field->type == FIELD_CHARS) {
            assert_string_equal(left, right);
        } else {
            assert_memory_equal(left, right, field->size);
        }
    }
}

static void every_field_of_every_kind_comes_back(void **state)
{
    (void)state;
    struct event_codec *writer = event_codec_new();
    struct event_codec *reader = event_codec_new();
    struct strbuf line = {0};
    uint64_t seed = 1;
    for (int64_t round = 0; round < 4000; round++) {
        struct event sent = {.kind = (enum event_kind)(round % EVENT_KIND_COUNT),
                             .at_ms = round - 2000};
        sent.id.host = sent.kind == EVENT_CLOCK ? 0 : random_next(&seed) % 2;
        sent.id.service = sent.kind < EVENT_SERVICE ? 0 : random_next(&seed) % 2;
        const struct shape *shape = &event_shapes[sent.kind].shape;
        void *payload = mem_alloc(1, shape->size);
        fill(shape, payload, &seed);
        event_set_payload(&sent, payload);
        strbuf_clear(&line);
        event_codec_write(writer, &sent, &line);
        assert_ptr_equal(strchr(line.data, '\n'), line.data + line.length - 1);

        struct event got;
        struct error error;
        if (event_codec_read(reader, line.data, line.length - 1, &got, &error) != DECODED_EVENT)
            fail_msg("%s: %s", line.data, error.text);
        assert_true(got.kind == sent.kind && got.at_ms == sent.at_ms);
        assert_true(service_id_equal(got.id, sent.id));
        assert_same(shape, payload, event_payload(&got));
        shape_free(shape, payload);
    }
    strbuf_free(&line);
    event_codec_free(writer);
    event_codec_free(reader);
}

static int open_codec(void **state)
{
    *state = event_codec_new();
    return 0;
}

static int close_codec(void **state)
{
    event_codec_free(*state);
    return 0;
}

static enum decoded decode(void **state, const char *line, struct event *event)
{
    struct error error;
    return event_codec_read(*state, line, strlen(line), event, &error);
}

static void what_a_later_release_adds_is_passed_over(void **state)
{
    struct event event;
    assert_int_equal(decode(state, "{\"t\":1,\"e\":\"weather\",\"h\":\"x\"}", &event),
                     DECODED_UNKNOWN_KIND);
    assert_int_equal(
        decode(state, "{\"t\":1,\"e\":\"probe\",\"new\":[{}],\"outcome\":\"odd\",\"run\":\"a\"}",
               &event),
        DECODED_EVENT);
    assert_int_equal(event.probe.outcome, PROBE_UNAVAILABLE);
    assert_string_equal(event.probe.run_id, "a");
}

static void text_is_cleaned(void **state)
{
    struct event event;
    decode(state, "{\"t\":1,\"e\":\"log\",\"text\":\"a\\u001b[2Jb\\nc\\u009b\"}", &event);
    assert_string_equal(event.log.text, "ab c");
    assert_int_equal(event.log.length, 4);
    decode(state, "{\"t\":1,\"e\":\"log\",\"text\":null}", &event);
    assert_string_equal(event.log.text, "");
    decode(state,
           "{\"t\":1,\"e\":\"processes\",\"items\":[{\"state\":\"\\u001b\",\"name\":\"\xff"
           "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa\"}]}",
           &event);
    assert_string_equal(event.processes.items[0].name, "\xef\xbf\xbd"
                                                       "aaaaaaaaaaaaaaaaaaaaaaaaaaaa");
    assert_int_not_equal(event.processes.items[0].state, 0x1b);
}

static void what_no_release_writes_is_damage(void **state)
{
    static const char too_many[] = "{\"t\":1,\"e\":\"host_info\",\"addresses\":[{},{},{},{},{},{},{"
                                   "},{},{},{},{},{},{},{},{},{},{}]}";
    static const char *const lines[] = {
        "[]",
        "{\"e\":\"log\"}",
        "{\"t\":1e300,\"e\":\"log\"}",
        "{\"t\":1,\"e\":\"log\",\"h\":-1}",
        "{\"t\":1,\"e\":\"log\",\"h\":4000000000}",
        "{\"t\":1,\"e\":\"log\",\"s\":1000}",
        "{\"t\":1,\"e\":\"log\",\"text\":5}",
        "{\"t\":1,\"e\":\"gpus\",\"items\":{}}",
        "{\"t\":1,\"e\":\"gpus\",\"items\":[1]}",
        "{\"t\":1,\"e\":\"sockets\",\"items\":[{\"owner\":-9}]}",
        too_many,
    };
    struct event event;
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        if (decode(state, lines[i], &event) != DECODED_DAMAGE)
            fail_msg("taken: %s", lines[i]);
}

static void a_few_bytes_cannot_claim_much_memory(void **state)
{
    struct event event;
    enum decoded decoded = DECODED_EVENT;
    for (int count = 0; decoded == DECODED_EVENT; count++) {
        int host = count / 1000;
        assert_true(host < 100);
        char *line = mem_printf("{\"t\":1,\"e\":\"log\",\"h\":%d,\"s\":%d}", host, count % 1000);
        decoded = decode(state, line, &event);
        free(line);
    }
}

#define codec_test(name) cmocka_unit_test_setup_teardown(name, open_codec, close_codec)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_member_is_in_a_table),
        cmocka_unit_test(every_field_of_every_kind_comes_back),
        codec_test(what_a_later_release_adds_is_passed_over),
        codec_test(text_is_cleaned),
        codec_test(what_no_release_writes_is_damage),
        codec_test(a_few_bytes_cannot_claim_much_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
