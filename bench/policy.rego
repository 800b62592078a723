# Two of certgate's rules in their simplest form, with no look at any certificate's bytes.
package main

deny contains resource.address if {
	some resource in input.resource_changes
	resource.type == "aws_lb_listener_certificate"
	resource.change.actions[0] == "delete"
	resource.change.after_unknown.certificate_arn
}

warn contains resource.address if {
	some resource in input.resource_changes
	resource.change.before.ready_for_renewal
}
