/* From hayrake's options to credentials. Runs on the main thread. */
#include "server/client/settings.h"

#include <stdlib.h>

#include "server/transport/tls_name.h"

void client_settings_fini(struct client_settings *settings)
{
    string_list_fini(&settings->addresses);
    string_list_fini(&settings->list_paths);
    free(settings->token_path);
    tls_files_fini(&settings->tls);
    free(settings->tls_name);
}

bool client_settings_have_tls(const struct client_settings *settings)
{
    return tls_files_are_given(&settings->tls) || settings->tls_name;
}

bool link_credentials_init(struct link_credentials *credentials, const struct client_settings *settings,
                           struct error *error)
{
    *credentials = (struct link_credentials){.tls_name = settings->tls_name};
    bool needs_tls = false, has_plain_tcp = false;
    for (size_t i = 0; i < settings->addresses.count; i++) {
        struct address address;
        if (!address_parse(settings->addresses.items[i], &address, error))
            return false;
        needs_tls |= address.is_tls;
        has_plain_tcp |= !address.is_tls && !address.is_unix;
    }
    /* The token would otherwise leave in clear, when the user believes that it does not. */
    if ((!needs_tls || has_plain_tcp) && client_settings_have_tls(settings))
        return error_set(error, "the --tls options need an address of the form tls:HOST:PORT");
    struct error cause;
    if (settings->tls_name && !tls_name_parse(settings->tls_name, &(struct tls_name){0}, &cause))
        return error_set(error, "--tls-name: %s", cause.text);
    if (settings->token_path && !token_read(settings->token_path, &credentials->token, error))
        return false;
    if (needs_tls)
        credentials->tls = tls_context_new(TLS_CLIENT, &settings->tls, error);
    return !needs_tls || credentials->tls;
}

void link_credentials_fini(struct link_credentials *credentials)
{
    tls_context_free(credentials->tls);
}
