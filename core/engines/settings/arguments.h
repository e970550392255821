/* A run's arguments: the flags that it was given, and the dumps in which the engine lists them. */
#ifndef CW_ENGINES_SETTINGS_ARGUMENTS_H
#define CW_ENGINES_SETTINGS_ARGUMENTS_H
#include "core/engines/match/line.h"
#include "core/engines/settings/table.h"

enum { DUMPS_MAX = 4, DUMP_LEAD_SIZE = 64, ARGUMENT_KEY_SIZE = 96 };

struct dump_place {
    char lead[DUMP_LEAD_SIZE]; /* The text that announced it. */
    size_t first_offset;       /* Of its rows in the table. */
    int64_t position;
    int64_t at_ms;
};

struct arguments {
    const struct profile *profile;
    struct table flags;
    struct table dumped;
    struct dump_place dumps[DUMPS_MAX];
    size_t dump_count;
    enum dump_style awaited; /* Of a dump that goes on in the lines that follow. */
    struct strbuf pending;
};

/* "--tp-size=2" gives "tp_size". */
void arguments_key_of(const char *flag, char key[ARGUMENT_KEY_SIZE]);

/* words: what follows the engine's name on its command line. */
void arguments_read_flags(struct arguments *arguments, const char *words);

/* Each returns true once a dump is whole. */
bool arguments_begin_dump(struct arguments *arguments, const struct line *line,
                          const struct literal_hit *lead, enum dump_style style);
bool arguments_continue_dump(struct arguments *arguments, const struct line *line);
void arguments_break_dump(struct arguments *arguments); /* Lines are missing here. */

/* The dumps if there was one, else the flags. */
const struct table *arguments_shown(const struct arguments *arguments);

/* Its evidence is only the lead of its dump. arguments_quote appends the argument to that. */
struct setting arguments_setting(const struct arguments *arguments, struct row row, bool dumped);
void arguments_quote(const struct setting *setting, struct strbuf *out);

bool arguments_is_per_node(const struct arguments *arguments, const char *key);
void arguments_clear(struct arguments *arguments);
#endif
