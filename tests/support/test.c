#include "tests/support/test.h"

#include <string.h>

void test_check_contains(const char *text, const char *part, int wanted, const char *file, int line)
{
    if (text && (strstr(text, part) != NULL) == wanted)
        return;
    print_error("\"%s\" should %sbe in:\n%s\n", part, wanted ? "" : "not ", text ? text : "(null)");
    _fail(file, line);
}
