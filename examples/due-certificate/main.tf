terraform {
  required_providers {
    tls   = { source = "hashicorp/tls" }
    local = { source = "hashicorp/local" }
  }
}

resource "tls_private_key" "web" {
  algorithm   = "ECDSA"
  ecdsa_curve = "P256"
}

# Valid for 90 days, and due for the last 30.
resource "tls_self_signed_cert" "web" {
  private_key_pem       = tls_private_key.web.private_key_pem
  dns_names             = ["shop.example.com"]
  validity_period_hours = 90 * 24
  early_renewal_hours   = 30 * 24
  allowed_uses          = ["digital_signature", "server_auth"]

  subject {
    common_name = "shop.example.com"
  }

  lifecycle {
    postcondition {
      condition     = !self.ready_for_renewal
      error_message = "The certificate is due for renewal."
    }
  }
}

# Stands for whatever serves the certificate.
resource "local_file" "served" {
  filename = "${path.module}/served.pem"
  content  = tls_self_signed_cert.web.cert_pem
}
