/* The certificate and its key. Each handshake gets a copy of its own, so that they can be replaced
 * while others are under way. */
#include "server/internal.h"

#include <errno.h>
#include <gnutls/abstract.h>
#include <gnutls/x509.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MAX_PEM_BYTES = 256 * 1024,
    MAX_CHAIN = 16,
};

struct identity {
    gnutls_datum_t chain, key; /* as PEM */
};

/* GnuTLS's callback has no context, so a process has one identity. */
// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables)
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct identity current;
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

static void forget(struct identity *identity)
{
    if (identity->key.data)
        sodium_memzero(identity->key.data, identity->key.size);
    free(identity->chain.data);
    free(identity->key.data);
    *identity = (struct identity){0};
}

static enum sightline_status read_pem(const char *flag, const char *path, gnutls_datum_t *pem,
                                      struct sightline_error *error)
{
    pem->data = malloc(MAX_PEM_BYTES);
    FILE *file = pem->data ? fopen(path, "rbe") : NULL;
    pem->size = file ? (unsigned)fread(pem->data, 1, MAX_PEM_BYTES, file) : 0;
    int cause = !file || ferror(file) ? errno : pem->size == MAX_PEM_BYTES ? EFBIG : 0;
    if (file)
        fclose(file);
    return cause ? server_fail(error, SIGHTLINE_ERROR_IO, "cannot read %s '%s': %s", flag, path,
                               strerror(cause))
                 : SIGHTLINE_OK;
}

static enum sightline_status check_chain(const struct identity *identity, const char *path,
                                         struct sightline_error *error)
{
    gnutls_x509_crt_t chain[MAX_CHAIN];
    unsigned count = MAX_CHAIN;
    if (gnutls_x509_crt_list_import(chain, &count, &identity->chain, GNUTLS_X509_FMT_PEM,
                                    GNUTLS_X509_CRT_LIST_IMPORT_FAIL_IF_EXCEED) <= 0)
        return server_fail(error, SIGHTLINE_ERROR_INVALID,
                           "--tls-cert '%s' is not a certificate, or a chain of up to %d, in PEM",
                           path, MAX_CHAIN);
    if (gnutls_x509_crt_get_expiration_time(chain[0]) < time(NULL))
        server_log("warning: the certificate in '%s' has expired", path);
    for (unsigned i = 0; i < count; i++)
        gnutls_x509_crt_deinit(chain[i]);
    return SIGHTLINE_OK;
}

static enum sightline_status check_key(const struct identity *identity,
                                       const struct server_options *options,
                                       struct sightline_error *error)
{
    gnutls_certificate_credentials_t trial = NULL;
    if (gnutls_certificate_allocate_credentials(&trial) < 0)
        return server_fail(error, SIGHTLINE_ERROR_NO_MEMORY, "out of memory");
    int result = gnutls_certificate_set_x509_key_mem(trial, &identity->chain, &identity->key,
                                                     GNUTLS_X509_FMT_PEM);
    gnutls_certificate_free_credentials(trial);
    if (result == GNUTLS_E_CERTIFICATE_KEY_MISMATCH)
        return server_fail(error, SIGHTLINE_ERROR_INVALID,
                           "--tls-key '%s' is not the key of the first certificate in '%s'",
                           options->tls_key, options->tls_cert);
    return result < 0 ? server_fail(error, SIGHTLINE_ERROR_INVALID,
                                    "--tls-key '%s' is not a private key in PEM with no passphrase",
                                    options->tls_key)
                      : SIGHTLINE_OK;
}

static void replace(struct identity *identity)
{
    pthread_mutex_lock(&lock);
    forget(&current);
    current = *identity;
    pthread_mutex_unlock(&lock);
}

enum sightline_status tls_load(const struct server_options *options, struct sightline_error *error)
{
    if (MHD_is_feature_supported(MHD_FEATURE_HTTPS_CERT_CALLBACK2) != MHD_YES)
        return server_fail(error, SIGHTLINE_ERROR_INVALID, "this libmicrohttpd has no TLS");
    struct identity read = {0};
    enum sightline_status status = read_pem("--tls-cert", options->tls_cert, &read.chain, error);
    if (!status)
        status = read_pem("--tls-key", options->tls_key, &read.key, error);
    if (!status)
        status = check_chain(&read, options->tls_cert, error);
    if (!status)
        status = check_key(&read, options, error);
    if (status)
        forget(&read);
    else
        replace(&read);
    return status;
}

void tls_unload(void)
{
    replace(&(struct identity){0});
}

static bool copy_current(gnutls_pcert_st *chain, unsigned *count, gnutls_privkey_t key)
{
    pthread_mutex_lock(&lock);
    bool is_copied =
        gnutls_privkey_import_x509_raw(key, &current.key, GNUTLS_X509_FMT_PEM, NULL, 0) >= 0 &&
        gnutls_pcert_list_import_x509_raw(chain, count, &current.chain, GNUTLS_X509_FMT_PEM, 0) >=
            0;
    pthread_mutex_unlock(&lock);
    return is_copied;
}

static int hand_over(gnutls_session_t session, const struct gnutls_cert_retr_st *about,
                     gnutls_pcert_st **chain, unsigned *count, gnutls_ocsp_data_st **stapled,
                     unsigned *stapled_count, gnutls_privkey_t *key, unsigned *flags)
{
    (void)session;
    (void)about;
    gnutls_pcert_st *copy = gnutls_malloc(MAX_CHAIN * sizeof *copy);
    gnutls_privkey_t key_copy = NULL;
    unsigned copied = MAX_CHAIN;
    if (!copy || gnutls_privkey_init(&key_copy) < 0 || !copy_current(copy, &copied, key_copy)) {
        gnutls_privkey_deinit(key_copy);
        gnutls_free(copy);
        return -1;
    }
    *chain = copy;
    *count = copied;
    *key = key_copy;
    *stapled = NULL;
    *stapled_count = 0;
    *flags = GNUTLS_CERT_RETR_DEINIT_ALL;
    return 0;
}

void *tls_callback(void)
{
    gnutls_certificate_retrieve_function3 *callback = hand_over;
    return (void *)callback;
}
