//! The closing lines of `tune`: how its fixes reach the application.

use planwright_proof::Options;
use planwright_store::Outcome;

use crate::commands::tune::Tune;
use crate::terminal;

pub fn suggest(arguments: &Tune, outcomes: &[Outcome], options: Options) {
    let lock = arguments.lock.display();
    let locked = Vec::from_iter(outcomes.iter().flat_map(|it| options.lockable_fixes(it)));
    if !locked.is_empty() {
        terminal::note(&format!("To see the plans: planwright export --as sql --lock {lock}"));
    }
    if locked.iter().any(|fix| fix.rewrite.is_some()) {
        terminal::note(&format!("To patch the files: planwright export --as patch --lock {lock}"));
    }
    let mut changed =
        outcomes.iter().filter(|it| it.prefers_changed).flat_map(|it| it.changed.first());
    if changed.any(|fix| fix.is_verified() || options.lock_unverified) {
        terminal::note(&format!(
            "To get the changes: planwright export --as migration --lock {lock}"
        ));
    }
}
