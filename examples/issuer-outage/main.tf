# The root that `npm run demo` applies: an application, its certificate, and a CA that can be switched off.
terraform {
  required_providers {
    tls   = { source = "hashicorp/tls" }
    local = { source = "hashicorp/local" }
  }
}

variable "app_version" {
  type    = string
  default = "v1"
}

variable "ca_is_up" {
  type    = bool
  default = true
}

resource "tls_private_key" "ca" {
  algorithm = "RSA"
}

resource "tls_self_signed_cert" "ca" {
  private_key_pem       = tls_private_key.ca.private_key_pem
  is_ca_certificate     = true
  validity_period_hours = 10 * 365 * 24
  early_renewal_hours   = 365 * 24
  allowed_uses          = ["cert_signing"]

  subject {
    common_name = "Example CA"
  }
}

resource "tls_private_key" "web" {
  algorithm   = "ECDSA"
  ecdsa_curve = "P256"
}

resource "tls_cert_request" "web" {
  private_key_pem = tls_private_key.web.private_key_pem
  dns_names       = ["shop.example.com"]

  subject {
    common_name = "shop.example.com"
  }
}

# Valid for 90 days, and due for the last 30.
resource "tls_locally_signed_cert" "web" {
  cert_request_pem      = tls_cert_request.web.cert_request_pem
  ca_cert_pem           = tls_self_signed_cert.ca.cert_pem
  ca_private_key_pem    = var.ca_is_up ? tls_private_key.ca.private_key_pem : "unavailable"
  validity_period_hours = 90 * 24
  early_renewal_hours   = 30 * 24
  allowed_uses          = ["digital_signature", "server_auth"]

  lifecycle {
    # As with Vault or ACME, an outage shows only when a certificate is asked for.
    ignore_changes = [ca_private_key_pem]
  }
}

# Stands for whatever serves the certificate.
resource "local_file" "served" {
  filename = "${path.module}/served.pem"
  content  = tls_locally_signed_cert.web.cert_pem
}

# Stands for the application, which starts once it has a certificate.
resource "local_file" "app" {
  filename   = "${path.module}/app.txt"
  content    = var.app_version
  depends_on = [local_file.served]
}
