#include "engine/rpc/certificates.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/x509.h>
#include <openssl/x509v3.h>

#include <initializer_list>
#include <memory>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "engine/rpc/crypto.h"

namespace weir {
namespace {

template <auto kFree>
struct Freer {
  void operator()(auto* object) const { kFree(object); }
};
template <typename T, auto kFree>
using Owned = std::unique_ptr<T, Freer<kFree>>;
using Buffer = Owned<BIO, BIO_free>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;
using Certificate = Owned<X509, X509_free>;

constexpr int kValidDays = 20 * 365;
constexpr int kClockSkewDays = 1;

struct Identity {
  Key key;
  Certificate certificate;
};

struct Extension {
  int id;
  const char* value;
};

// Signs with `issuer`, or with the new key itself if that is null. The certificate is null if
// OpenSSL fails.
Identity Issue(const std::string& name, const Identity* issuer,
               std::initializer_list<Extension> extensions) {
  Identity made = {Key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")),
                   Certificate(X509_new())};
  X509* certificate = made.certificate.get();
  if (made.key == nullptr || certificate == nullptr) return {};
  const Identity& signer = issuer == nullptr ? made : *issuer;

  bool ok =
      X509_set_version(certificate, X509_VERSION_3) &&
      ASN1_INTEGER_set(X509_get_serialNumber(certificate), issuer == nullptr ? 1 : 2) &&
      X509_time_adj_ex(X509_getm_notBefore(certificate), -kClockSkewDays, 0, nullptr) &&
      X509_time_adj_ex(X509_getm_notAfter(certificate), kValidDays, 0, nullptr) &&
      X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                                 reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0) &&
      X509_set_issuer_name(certificate, X509_get_subject_name(signer.certificate.get())) &&
      X509_set_pubkey(certificate, made.key.get());

  X509V3_CTX context = {};
  X509V3_set_ctx(&context, signer.certificate.get(), certificate, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
        X509V3_EXT_conf_nid(nullptr, &context, id, value));
    ok = ok && extension != nullptr && X509_add_ext(certificate, extension.get(), -1);
  }
  if (!ok || X509_sign(certificate, signer.key.get(), EVP_sha256()) == 0) return {};
  return made;
}

std::string Capture(absl::FunctionRef<void(BIO*)> write) {
  const Buffer buffer(BIO_new(BIO_s_mem()));
  write(buffer.get());
  char* data = nullptr;
  const auto size = static_cast<size_t>(BIO_get_mem_data(buffer.get(), &data));
  return {data, size};
}

std::string ToPem(const Certificate& certificate) {
  return Capture([&](BIO* out) { PEM_write_bio_X509(out, certificate.get()); });
}

std::string ToPem(const Key& key) {
  return Capture([&](BIO* out) {
    PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
}

Buffer View(std::string_view pem) {
  return Buffer(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
}

absl::Status Invalid(std::string_view problem) {
  ERR_clear_error();
  return absl::FailedPreconditionError(problem);
}

}  // namespace

absl::StatusOr<Credentials> GenerateCredentials() {
  InitializeOpenSsl();
  const Identity authority = Issue(absl::StrCat("Weir cluster ", RandomId()), nullptr,
                                   {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                                    {NID_key_usage, "critical,keyCertSign"},
                                    {NID_subject_key_identifier, "hash"}});
  const std::string alternative_name = absl::StrCat("DNS:", kCertificateName);
  const Identity member = authority.certificate == nullptr
                              ? Identity()
                              : Issue(kCertificateName, &authority,
                                      {{NID_basic_constraints, "critical,CA:FALSE"},
                                       {NID_key_usage, "critical,digitalSignature"},
                                       {NID_ext_key_usage, "serverAuth,clientAuth"},
                                       {NID_subject_alt_name, alternative_name.c_str()},
                                       {NID_authority_key_identifier, "keyid"}});
  if (member.certificate == nullptr) {
    return absl::InternalError(absl::StrCat("OpenSSL cannot make a certificate: ",
                                            Capture([](BIO* out) { ERR_print_errors(out); })));
  }
  return Credentials{ToPem(authority.certificate), ToPem(member.certificate), ToPem(member.key)};
}

absl::Status VerifyCredentials(const Credentials& credentials) {
  InitializeOpenSsl();
  const Certificate authority(
      PEM_read_bio_X509(View(credentials.authority).get(), nullptr, nullptr, nullptr));
  const Certificate certificate(
      PEM_read_bio_X509(View(credentials.certificate).get(), nullptr, nullptr, nullptr));
  // Without a passphrase to try, OpenSSL would prompt for one.
  std::string passphrase;
  const Key key(
      PEM_read_bio_PrivateKey(View(credentials.key).get(), nullptr, nullptr, passphrase.data()));
  if (authority == nullptr) return Invalid("the authority is not a PEM certificate");
  if (certificate == nullptr) return Invalid("the certificate is not in PEM");
  if (key == nullptr) return Invalid("the key is not an unencrypted PEM key");
  if (X509_check_private_key(certificate.get(), key.get()) != 1) {
    return Invalid("the key is not the certificate's");
  }

  const Owned<X509_STORE, X509_STORE_free> trusted(X509_STORE_new());
  X509_STORE_add_cert(trusted.get(), authority.get());
  X509_VERIFY_PARAM_set1_host(X509_STORE_get0_param(trusted.get()), kCertificateName, 0);
  const Owned<X509_STORE_CTX, X509_STORE_CTX_free> check(X509_STORE_CTX_new());
  if (X509_STORE_CTX_init(check.get(), trusted.get(), certificate.get(), nullptr) != 1 ||
      X509_verify_cert(check.get()) != 1) {
    return Invalid(
        absl::StrCat("the certificate fails its check against the authority: ",
                     X509_verify_cert_error_string(X509_STORE_CTX_get_error(check.get()))));
  }
  return absl::OkStatus();
}

}  // namespace weir
