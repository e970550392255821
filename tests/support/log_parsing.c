#include "tests/support/log_parsing.h"

#include <string.h>

#include "core/base/mem.h"

int log_parsing_load_profiles(void **state)
{
    struct error error;
    *state = profiles_load(NULL, &error);
    return *state ? 0 : -1;
}

int log_parsing_free_profiles(void **state)
{
    profiles_free(*state);
    return 0;
}

const struct summary *log_parsing_say_at(struct log_parser *parser, int64_t written_ms,
                                         const char *text)
{
    const struct summary *summary = log_parser_summary(parser);
    while (*text) {
        size_t length = strcspn(text, "\n");
        char *line = mem_strndup(text, length);
        log_parser_feed(parser, &(struct log_line){.text = line,
                                                   .length = length,
                                                   .written_ms = written_ms,
                                                   .wall_ms = UNKNOWN,
                                                   .position = summary->line_count + 1});
        free(line);
        text += length + (text[length] == '\n');
    }
    return summary;
}

const struct summary *log_parsing_say(struct log_parser *parser, const char *text)
{
    return log_parsing_say_at(parser, UNKNOWN, text);
}

const char *log_parsing_fact(const struct log_parser *parser, const char *key)
{
    const struct setting *fact = summary_fact(log_parser_summary(parser), key);
    return fact ? fact->value : "";
}
