#pragma once

#include "check.h"
#include <sys/mount.h>

static inline void write_setting(const char *path, const char *text) {
    write_file(path, text, strlen(text), 0);
}

// Enters a mount namespace whose changes reach no other, and the namespaces in `flags`. A user other than root gets
// the right to do so from a user namespace, and keeps their ids.
static inline void enter_namespaces(int flags) {
    char users[32], groups[32];
    bool is_root = geteuid() == 0;
    sprintf(users, "%u %u 1", geteuid(), geteuid());
    sprintf(groups, "%u %u 1", getegid(), getegid());
    CHECK(unshare(flags | CLONE_NEWNS | (is_root ? 0 : CLONE_NEWUSER)) == 0);
    if (!is_root) {
        write_setting("/proc/self/setgroups", "deny");
        write_setting("/proc/self/uid_map", users);
        write_setting("/proc/self/gid_map", groups);
    }
    CHECK(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0);
}
