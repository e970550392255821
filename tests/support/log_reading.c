#include "tests/support/log_reading.h"

#include <string.h>

#include "core/base/mem.h"

int log_reading_load_profiles(void **state)
{
    struct error error;
    *state = profiles_load(NULL, &error);
    return *state ? 0 : -1;
}

int log_reading_free_profiles(void **state)
{
    profiles_free(*state);
    return 0;
}

const struct summary *log_reading_say_at(struct reading *reading, int64_t written_ms,
                                         const char *text)
{
    const struct summary *summary = reading_summary(reading);
    while (*text) {
        size_t length = strcspn(text, "\n");
        char *line = mem_strndup(text, length);
        reading_feed(reading, &(struct log_line){.text = line,
                                                 .length = length,
                                                 .written_ms = written_ms,
                                                 .wall_ms = UNKNOWN,
                                                 .position = summary->line_count + 1});
        free(line);
        text += length + (text[length] == '\n');
    }
    return summary;
}

const struct summary *log_reading_say(struct reading *reading, const char *text)
{
    return log_reading_say_at(reading, UNKNOWN, text);
}

const char *log_reading_fact(const struct reading *reading, const char *key)
{
    const struct setting *fact = summary_fact(reading_summary(reading), key);
    return fact ? fact->value : "";
}
