/* The one error convention: return false or NULL, and fill an error that names cause and fix. */
#ifndef CW_BASE_ERROR_H
#define CW_BASE_ERROR_H
#include <stdbool.h>

struct error {
    char text[1024];
};

__attribute__((format(printf, 2, 3))) void error_write(struct error *error, const char *format,
                                                       ...);

/* For `return error_set(error, ...)`. A macro, so that static analysis sees the false. */
#define error_set(...) (error_write(__VA_ARGS__), error_failure())
static inline bool error_failure(void)
{
    return false;
}
#endif
