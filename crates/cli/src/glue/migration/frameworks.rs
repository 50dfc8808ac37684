//! A migration as Django, Rails or Alembic runs it: outside a transaction, and with its reverse.
//!
//! Each hands the SQL to its driver with no parameters, so `%` and `:` in it mean nothing.

use planwright_postgres::migration::Step;

use super::{Migration, TITLE, comments};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Framework {
    /// With the migration that it follows.
    Django {
        app: String,
        after: String,
    },
    Rails,
    /// With the revision that it follows.
    Alembic {
        after: String,
    },
}

const DJANGO_RUN_EACH: &str = r#"

def run_each(query):
    """Runs the statements that the query returns."""

    def run(apps, schema_editor):
        with schema_editor.connection.cursor() as cursor:
            cursor.execute(query)
            for (statement,) in cursor.fetchall():
                cursor.execute(statement)

    return migrations.RunPython(run, migrations.RunPython.noop)
"#;

const ALEMBIC_RUN: &str = r#"

def run(sql):
    return op.get_bind().exec_driver_sql(sql, execution_options={"no_parameters": True})
"#;

impl Migration {
    pub fn code(&self, framework: &Framework) -> String {
        let code = match framework {
            Framework::Django { app, after } => self.django(app, after),
            Framework::Rails => self.rails(),
            Framework::Alembic { after } => self.alembic(after),
        };
        comments("#", [TITLE]) + &code
    }

    /// Where the framework looks for it. `now` is as RFC 3339 writes it.
    pub fn file_name(&self, framework: &Framework, now: &str) -> String {
        match framework {
            Framework::Django { app, after } => {
                let last = after.split('_').next().and_then(|it| it.parse::<u32>().ok());
                let number = last.map_or(String::new(), |it| format!("{:04}_", u64::from(it) + 1));
                format!("{app}/migrations/{number}planwright_{}.py", self.number())
            }
            Framework::Rails => {
                let version = now.replace(|it: char| !it.is_ascii_digit(), "");
                format!("db/migrate/{version}_planwright_{}.rb", self.number())
            }
            Framework::Alembic { after } => {
                format!("versions/{}_planwright.py", self.revision(after))
            }
        }
    }

    /// Rails derives a class from the file's name, and digits are the same in both.
    fn number(&self) -> String {
        self.id.bytes().take(8).map(|byte| char::from(b'0' + byte % 10)).collect()
    }

    fn revision(&self, after: &str) -> String {
        planwright_base::short_hash([&self.id, after])[..12].to_owned()
    }

    /// Each part's comments, and a line for each of its steps.
    fn body(&self, indent: &str, line: impl Fn(&Step) -> String) -> String {
        let mut text = String::new();
        for part in &self.parts {
            let gap = if text.is_empty() { "" } else { "\n" };
            text += &format!("{gap}{}", comments(&format!("{indent}#"), &part.notes));
            text.extend(part.steps.iter().map(|step| format!("{indent}{}\n", line(step))));
        }
        text
    }

    fn undo_body(&self, indent: &str, line: impl Fn(&str) -> String) -> String {
        self.undo.iter().map(|sql| format!("{indent}{}\n", line(sql))).collect()
    }

    fn django(&self, app: &str, after: &str) -> String {
        let helper = if self.looks_up_partitions() { DJANGO_RUN_EACH } else { "" };
        let operations = self.body("        ", |step| match step {
            Step::Run(sql) => format!("run({}),", python(sql)),
            Step::RunEach(query) => format!("run_each({}),", python(query)),
        });
        let undo = self.undo_body("    ", |sql| format!("{},", python(sql)));
        let (app, after) = (python(app), python(after));
        format!(
            "from django.db import migrations

UNDO = [
{undo}]


def run(sql):
    return migrations.RunSQL([sql], migrations.RunSQL.noop)
{helper}

class Migration(migrations.Migration):
    atomic = False

    dependencies = [({app}, {after})]

    operations = [
        migrations.RunSQL(migrations.RunSQL.noop, UNDO),
{operations}    ]
"
        )
    }

    fn rails(&self) -> String {
        let run = |sql: &str| format!("connection.execute({})", ruby(sql));
        let up = self.body("    ", |step| match step {
            Step::Run(sql) => run(sql),
            Step::RunEach(query) => {
                format!(
                    "connection.select_values({}).each {{ |sql| connection.execute(sql) }}",
                    ruby(query)
                )
            }
        });
        let (number, down) = (self.number(), self.undo_body("    ", run));
        format!(
            "class Planwright{number} < ActiveRecord::Migration[6.1]
  disable_ddl_transaction!

  def up
{up}  end

  def down
{down}  end
end
"
        )
    }

    fn alembic(&self, after: &str) -> String {
        let run = |sql: &str| format!("run({})", python(sql));
        let upgrade = self.body("        ", |step| match step {
            Step::Run(sql) => run(sql),
            Step::RunEach(query) => {
                format!("for (sql,) in {}.fetchall():\n            run(sql)", run(query))
            }
        });
        let downgrade = self.undo_body("        ", run);
        let (revision, after) = (python(&self.revision(after)), python(after));
        format!(
            "\"\"\"Changes that planwright proved\"\"\"

from alembic import op

revision = {revision}
down_revision = {after}
branch_labels = None
depends_on = None
{ALEMBIC_RUN}

def upgrade():
    with op.get_context().autocommit_block():
{upgrade}

def downgrade():
    with op.get_context().autocommit_block():
{downgrade}"
        )
    }
}

fn python(text: &str) -> String {
    let quotes = if text.contains('\n') { "\"\"\"" } else { "\"" };
    format!("{quotes}{}{quotes}", escaped(text, &['\\', '"']))
}

/// A `#` may start Ruby code within a string.
fn ruby(text: &str) -> String {
    format!("\"{}\"", escaped(text, &['\\', '"', '#']))
}

fn escaped(text: &str, special: &[char]) -> String {
    let escape = |it: char| match it {
        _ if special.contains(&it) => format!("\\{it}"),
        _ if it.is_control() && it != '\n' => format!("\\u{:04x}", u32::from(it)),
        _ => it.to_string(),
    };
    text.chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sql_stays_text_in_python_and_ruby() {
        assert_eq!(python("\"a\\\" % :b"), r#""\"a\\\" % :b""#);
        assert_eq!(python("a\r\n\"\"\""), "\"\"\"a\\u000d\n\\\"\\\"\\\"\"\"\"");
        assert_eq!(ruby("\"#{a} #$b\\"), r#""\"\#{a} \#$b\\""#);
    }
}
