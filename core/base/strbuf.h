/* A growing byte string, always NUL-terminated once written. Start it as {0}. */
#ifndef CW_BASE_STRBUF_H
#define CW_BASE_STRBUF_H
#include <stdarg.h>
#include <stddef.h>

struct strbuf {
    char *data;
    size_t length;
    size_t capacity;
};

void strbuf_add(struct strbuf *buffer, const char *bytes, size_t length);
void strbuf_puts(struct strbuf *buffer, const char *text);
void strbuf_putc(struct strbuf *buffer, char byte);
__attribute__((format(printf, 2, 3))) void strbuf_printf(struct strbuf *buffer, const char *format,
                                                         ...);
__attribute__((format(printf, 2, 0))) void strbuf_vprintf(struct strbuf *buffer, const char *format,
                                                          va_list arguments);

/* Appends word so that a POSIX shell reads it as one literal word. */
void strbuf_shell_word(struct strbuf *buffer, const char *word);

/* Appends what goes before item `index` of `count` in prose: nothing, ", " or " and ". */
void strbuf_list_separator(struct strbuf *buffer, size_t index, size_t count);

const char *strbuf_text(const struct strbuf *buffer); /* "" when empty, never NULL. */
void strbuf_truncate(struct strbuf *buffer, size_t length);
void strbuf_clear(struct strbuf *buffer);
void strbuf_drop_front(struct strbuf *buffer, size_t length);
char *strbuf_take(struct strbuf *buffer); /* The caller frees it; the buffer is left empty. */
void strbuf_free(struct strbuf *buffer);
#endif
