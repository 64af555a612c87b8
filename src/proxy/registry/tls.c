#include "proxy/registry/tls.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

static SSL_CTX *context;

bool
tls_prepare(void)
{
    context = SSL_CTX_new(TLS_client_method());
    if (!context)
        return false;

    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    return SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) == 1 &&
           SSL_CTX_set_default_verify_paths(context) == 1;
}

static bool
expect_host(SSL *tls, const struct destination *destination)
{
    if (destination->is_address) {
        const struct in6_addr *address = &destination->address;
        size_t start = IN6_IS_ADDR_V4MAPPED(address) ? sizeof *address - sizeof(in_addr_t) : 0;

        return X509_VERIFY_PARAM_set1_ip(SSL_get0_param(tls), address->s6_addr + start,
                                         sizeof *address - start) == 1;
    }

    SSL_set_hostflags(tls, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    return SSL_set_tlsext_host_name(tls, destination->host) == 1 &&
           SSL_set1_host(tls, destination->host) == 1;
}

SSL *
tls_connect(int fd, const struct destination *destination, struct refusal *refusal)
{
    SSL *tls = SSL_new(context);

    if (tls && SSL_set_fd(tls, fd) == 1 && expect_host(tls, destination) && SSL_connect(tls) == 1)
        return tls;

    long verdict = tls ? SSL_get_verify_result(tls) : X509_V_OK;
    const char *reason = ERR_reason_error_string(ERR_peek_error());

    if (verdict != X509_V_OK)
        refuse(refusal, STATUS_BAD_GATEWAY, "The certificate of the registry %s:%u is refused: %s",
               destination->host, destination->port, X509_verify_cert_error_string(verdict));
    else
        refuse(refusal, STATUS_BAD_GATEWAY, "The TLS handshake with the registry %s:%u failed: %s",
               destination->host, destination->port, reason ? reason : "it gave no answer");
    SSL_free(tls);
    return NULL;
}
