/* py-spy's text -> stacks, with equal ones folded. Only each process's main thread counts. */
#ifndef CW_ACTIONS_STACK_FOLDING_H
#define CW_ACTIONS_STACK_FOLDING_H
#include "core/actions/stacks.h"

struct stack_folder;

struct stack_folder *stack_folder_new(void);

/* text and error are as in stack_text. A line of text that begins with "!" is a note. */
void stack_folder_add(struct stack_folder *folder, const char *host, const char *text,
                      const char *error);

/* Frees the folder. */
struct stack_report stack_folder_finish(struct stack_folder *folder);
void stack_report_clear(struct stack_report *report);
#endif
