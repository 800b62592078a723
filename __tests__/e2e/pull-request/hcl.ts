/** Lasts 90 days, and is due after 60. */
export const LEAF = `
resource "tls_private_key" "web" {
  algorithm = "ED25519"
}

resource "tls_self_signed_cert" "web" {
  private_key_pem       = tls_private_key.web.private_key_pem
  dns_names             = ["shop.example.com"]
  validity_period_hours = 2160
  early_renewal_hours   = 720
  allowed_uses          = ["server_auth"]
}
`
