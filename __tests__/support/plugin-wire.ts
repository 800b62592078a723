// As much of protobuf and MessagePack as a provider needs whose attributes are all strings.

/** Stands for a value that is known only after the apply. */
export const UNKNOWN = Symbol('unknown')

export type Attributes = Record<string, string | null | typeof UNKNOWN>

function varint(value: number): Buffer {
  return value < 128 ? Buffer.of(value) : Buffer.concat([Buffer.of((value & 127) | 128), varint(value >>> 7)])
}

export function field(number: number, ...parts: (Buffer | string)[]) {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)))
  return Buffer.concat([varint((number << 3) | 2), varint(body.length), body])
}

/** A boolean that is true, or the first value of an enum. */
export const flag = (number: number) => Buffer.of(number << 3, 1)

/** The strings and messages in a message, by field number. */
export function fieldsIn(message: Buffer) {
  const fields: Record<number, Buffer> = {}
  let at = 0
  const next = (): number => (message[at++] < 128 ? message[at - 1] : (message[at - 1] & 127) + 128 * next())
  while (at < message.length) {
    const [key, size] = [next(), next()]
    if ((key & 7) === 2) fields[key >> 3] = message.subarray(at, (at += size))
  }
  return fields
}

/** A `DynamicValue`. */
export function pack(attributes: Attributes | null) {
  const one = (value: Attributes[string]) => {
    if (value === null) return Buffer.of(0xc0)
    if (value === UNKNOWN) return Buffer.of(0xd4, 0, 0)
    const bytes = Buffer.from(value)
    return Buffer.concat([Buffer.of(0xda, bytes.length >> 8, bytes.length & 255), bytes])
  }
  if (!attributes) return field(1, one(null))
  const entries = Object.entries(attributes)
  return field(1, Buffer.of(0x80 | entries.length), ...entries.flat().map(one))
}

export function unpack(dynamicValue: Buffer): Attributes | null {
  const bytes = fieldsIn(dynamicValue)[1]
  let at = 0
  const take = (size: number) => bytes.subarray(at, (at += size))
  const one = () => {
    const [tag] = take(1)
    if (tag === 0xc0) return null
    if (tag >> 5 === 0b101) return take(tag & 31).toString()
    if (tag === 0xd9) return take(take(1)[0]).toString()
    if (tag === 0xda) return take(take(2).readUInt16BE()).toString()
    // An extension, which may say more about the unknown value.
    take(1 + (tag === 0xc7 ? take(1)[0] : 2 ** (tag - 0xd4)))
    return UNKNOWN
  }
  const [head] = take(1)
  return head === 0xc0 ? null : Object.fromEntries(Array.from({ length: head & 15 }, () => [one(), one()]))
}
