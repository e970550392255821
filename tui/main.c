#include <stdio.h>

int main(void)
{
    puts("coldwatch " COLDWATCH_VERSION);
    return 0;
}
