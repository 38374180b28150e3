# Build workload: some two hundred short processes write, compile, archive, link and run a small C project.
UNITS := $(shell seq 40)

.PHONY: run
.SECONDARY:
run: objects/program
	$<

objects:
	mkdir -p $@

objects/unit%.c: | objects
	printf '#include <stdio.h>\n#include <string.h>\nint unit@(int sum) { char text[32]; \
	snprintf(text, sizeof text, "%%d", sum * @); return sum %% 9973 + strlen(text) * @; }\n' | sed 's/@/$*/g' >$@

objects/main.c: | objects
	{ echo '#include <stdio.h>'; echo 'int main(void) { int sum = 1;'; \
	for unit in $(UNITS); do echo "int unit$$unit(int); sum = unit$$unit(sum);"; done; \
	printf '%s\n' 'printf("%d\n", sum); }'; } >$@

objects/%.o: objects/%.c
	gcc -Wall -Wextra -Werror -O2 -c -o $@ $<

objects/units.a: $(UNITS:%=objects/unit%.o)
	ar rcs $@ $^

objects/program: objects/main.o objects/units.a
	gcc -o $@ $^
