/** Says why tests were skipped, which jest's summary does not. With CERTGATE_NO_SKIPS set, any skip fails the run. */
export default class SkipReporter {
  #error

  onRunComplete(_contexts, { testResults }) {
    const skipped = testResults
      .flatMap((file) => file.testResults)
      .filter((test) => test.status !== 'passed' && test.status !== 'failed')
    const reasons = new Set(skipped.flatMap((test) => /\[skipped: (.+?)\]/.exec(test.fullName)?.[1] ?? []))
    for (const reason of reasons) console.error(`\nSome tests were skipped: ${reason}.`)

    if (process.env.CERTGATE_NO_SKIPS && skipped.length > 0) {
      const names = skipped.map((test) => `  ${test.fullName}`).join('\n')
      this.#error = new Error(`CERTGATE_NO_SKIPS is set, and these tests did not run:\n${names}`)
      console.error(`\n${this.#error.message}\n`)
    }
  }

  getLastError() {
    return this.#error
  }
}
