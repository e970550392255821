/* What every C test includes: cmocka with the headers that it needs first, and shared checks. */
#ifndef CW_TESTS_SUPPORT_TEST_H
#define CW_TESTS_SUPPORT_TEST_H
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define assert_contains(text, part) test_check_contains((text), (part), 1, __FILE__, __LINE__)
#define assert_lacks(text, part) test_check_contains((text), (part), 0, __FILE__, __LINE__)
void test_check_contains(const char *text, const char *part, int wanted, const char *file,
                         int line);
#endif
