#include "core/kinds/systemd/kernel_lines.h"

#include <string.h>

#include "core/base/text.h"

bool kernel_line_matters(const struct journal_entry *entry)
{
    if (!text_equal(entry->fields[FIELD_IDENTIFIER], "kernel") &&
        !text_equal(entry->fields[FIELD_IDENTIFIER], "nv-fabricmanager"))
        return false;
    for (const char *word = KERNEL_LINE_WORDS; *word;) {
        size_t length = strcspn(word, "|");
        if (memmem(entry->fields[FIELD_MESSAGE], entry->message_length, word, length))
            return true;
        word += length + (word[length] == '|');
    }
    return false;
}
