import { describeSeeds } from './seeds.js'

// A few kinds of fault, and an estate. For more: npm run search -- 100
describeSeeds('a generated root keeps the promises', { terraform: [33, 274, 13034], tofu: [32] })
