/* Takes one line apart by a profile: its prefixes, and the rules whose text and pattern it fits. */
#ifndef CW_ENGINES_MATCH_LINE_H
#define CW_ENGINES_MATCH_LINE_H
#include "core/engines/load/profile.h"

struct line {
    const char *text; /* Not NUL-terminated. */
    size_t length;
    const char *body; /* After the prefixes, less any trailing spaces. */
    size_t body_length;
    struct span groups[GROUP_COUNT]; /* Of length 0 where no prefix had one. */
    struct literal_hit hits[LITERAL_HITS_MAX];
    size_t hit_count;

    /* The log parser fills these in. */
    uint64_t traits; /* Of all its rules together. */
    int rank;
    int64_t position;
    int64_t at_ms;
};

/* A line that was glued to the end of a progress bar is left out: line->length says where it is.
 * Each rule's pattern holds its groups, counted from the body, until the next call. */
void line_read(struct line *line, const struct profile *profile, const char *text, size_t length);

/* The first letter of the level that a prefix gave, as a capital; else 0. */
char line_level_letter(const struct line *line);
int64_t line_number(const struct line *line, enum prefix_group group); /* Or UNKNOWN. */
bool line_starts_with(const struct line *line, const char *text);
size_t line_indent(const struct line *line);

/* Copies the body, or of a long one the part around `focus` (an offset in the line). */
void line_excerpt(const struct line *line, size_t focus, char *out, size_t size);
#endif
