/** One ASN.1 element. Certificates are read by Node; this only finds the way through their containers. */
export interface Element {
  tag: number
  whole: Buffer
  content: Buffer
}

export const TAG = { integer: 0x02, octets: 0x04, oid: 0x06, sequence: 0x30 } as const

/** The elements laid end to end in `bytes`, as far as they are well formed. */
export function elements(bytes: Buffer | undefined): Element[] {
  const found: Element[] = []
  for (let at = 0; bytes && at + 2 <= bytes.length;) {
    const first = bytes.readUInt8(at + 1)
    const lengthBytes = first > 0x80 ? first - 0x80 : 0
    const start = at + 2 + lengthBytes
    if (lengthBytes > 4 || start > bytes.length) break
    // 0x80 is BER's open length, which some PKCS#12 writers use: take the rest.
    const length = first === 0x80 ? bytes.length - start : lengthBytes ? bytes.readUIntBE(at + 2, lengthBytes) : first
    if (start + length > bytes.length) break
    const end = start + length
    found.push({ tag: bytes.readUInt8(at), whole: bytes.subarray(at, end), content: bytes.subarray(start, end) })
    at = end
  }
  return found
}

export function children(element: Element | undefined): Element[] {
  return elements(element?.content)
}

/** Every element inside `bytes`, also those wrapped in octet strings. */
export function* descendants(bytes: Buffer, depth = 24): Generator<Element> {
  if (depth === 0) return
  for (const element of elements(bytes)) {
    yield element
    if (element.tag & 0x20 || element.tag === TAG.octets) yield* descendants(element.content, depth - 1)
  }
}

export function isOid(element: Element | undefined, hex: string): boolean {
  return element?.tag === TAG.oid && element.content.toString('hex') === hex
}
