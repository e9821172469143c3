/* Shared libraries loaded at first use. Runs on any thread. */
#include "server/system/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;

static bool resolve(struct library *library, struct error *error)
{
    void *handle = dlopen(library->soname, RTLD_LAZY | RTLD_LOCAL);
    if (!handle)
        return error_set(error, "cannot load %s", dlerror());
    for (size_t i = 0; library->names[i]; i++) {
        void *function = dlsym(handle, library->names[i]);
        if (!function) {
            dlclose(handle);
            return error_set(error, "%s has no %s", library->soname, library->names[i]);
        }
        memcpy((char *)library->table + i * sizeof function, &function, sizeof function);
    }
    return true;
}

bool library_load(struct library *library, struct error *error)
{
    if (atomic_load(&library->loaded))
        return true;
    pthread_mutex_lock(&loading);
    bool loaded = atomic_load(&library->loaded) || resolve(library, error);
    atomic_store(&library->loaded, loaded);
    pthread_mutex_unlock(&loading);
    return loaded;
}
