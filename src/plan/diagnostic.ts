/** An error as the tool wrote it: scrub it before showing it. */
export interface Diagnostic {
  summary: string
  detail: string
  address?: string
  place?: string
}
