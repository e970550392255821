/* Finds which of many fixed texts a line holds, in a time that hardly grows with their number. */
#ifndef CW_ENGINES_MATCH_LITERALS_H
#define CW_ENGINES_MATCH_LITERALS_H
#include <stddef.h>
#include <stdint.h>

enum { LITERAL_HITS_MAX = 48 };

struct literals;

struct literal_hit {
    size_t owner;
    size_t start;
    size_t end;
};

struct literals *literals_new(void);
/* Searches for each text under seven bytes by itself, which for a few beats a second pass. */
struct literals *literals_new_with_few_shorts(void);
void literals_free(struct literals *literals); /* Accepts NULL. */

/* Borrows text. The empty text is found in every line. */
void literals_add(struct literals *literals, const char *text, size_t owner);

/* Gives the first hit of each owner, by ascending owner, and returns how many there are. */
size_t literals_find(const struct literals *literals, const char *line, size_t length,
                     struct literal_hit hits[LITERAL_HITS_MAX]);
#endif
